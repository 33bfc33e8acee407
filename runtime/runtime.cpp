#include "runtime/runtime.hpp"

#include <algorithm>
#include <cstdio>
#include <map>
#include <mutex>

#include "ck/arch/emu/settings.hpp"
#include "runtime/progress.hpp"
#include "runtime/sources.hpp"

namespace ck::inline v1::runtime {
namespace {

using detail::current_device;
using detail::Device;
using detail::joined;

Options& options() {
  static Options options;
  return options;
}

const Cache& cache() {
  const auto setting = [](const std::string& given, const char* variable) {
    return given.empty() ? std::string(detail::emu::environment(variable)) : given;
  };
  static const Cache cache(Compiler(setting(options().compiler, "CK_COMPILER"), options().headers),
                           setting(options().cache, "CK_CACHE"));
  return cache;
}

// The key under which a key's kernels are compiled.
Key compiled_key(const Key& key) {
  return key.kind == Key::Kind::interpreted ? interpreted_key(key.signature, key.grouping) : key;
}

// What a process has learnt about one key on one chip. It is never asked again, so a sweep does not
// repeat a compiler's failure for every row.
struct Slot {
  std::mutex mutex;
  std::string failure;  // Of compiling or loading.
  bool settled = false;
  std::vector<GemmInstance> instances;
  Kernels kernels;  // Empty if they are missing.
};

Slot& slot_of(const Key& key, const Device& device) {
  static std::mutex mutex;
  // It is never destroyed, as a program may use its instances while it exits.
  static auto& slots = *new std::map<std::pair<std::string, std::string>, Slot>;
  const std::scoped_lock lock(mutex);
  return slots[{name_of(key), device.chip}];
}

// Compiles the sources that the cache lacks, side by side, and tells `on_failure` of each index
// that fails, from within its catch block.
void compile_missing(std::span<const Source> sources,
                     const std::function<void(std::size_t, const std::exception&)>& on_failure) {
  std::vector<std::size_t> missing;
  for (std::size_t i = 0; i < sources.size(); ++i) {
    const auto is_twin = [&](std::size_t earlier) { return sources[earlier] == sources[i]; };
    if (std::ranges::none_of(missing, is_twin) && !cache().find(sources[i])) missing.push_back(i);
  }
  if (missing.empty()) return;
  const fs::path& folder = cache().folder();
  std::fprintf(stderr, "ckgemm: compiling %zu table%s of kernels, once, into %s\n", missing.size(),
               missing.size() == 1 ? "" : "s", folder.parent_path().c_str());
  compile_in_parallel(missing.size(), options().jobs, [&](std::size_t place) {
    const Source& source = sources[missing[place]];
    try {
      static_cast<void>(cache().build(source));
    } catch (const std::exception& error) {
      on_failure(missing[place], error);
    }
    return source.name;
  });
}

// From the program itself, from the cache, or else compiled now. The caller holds the slot's lock.
std::optional<Kernels> obtain(const Key& key, const Device& device, Slot& slot) {
  if (auto kernels = built_in(key, device.target)) return kernels;
  const Source source = source_of(key, device.chip);
  const auto record = [&slot](std::size_t /*index*/, const std::exception& error) {
    slot.failure = error.what();
  };
  try {
    if (slot.failure.empty()) compile_missing({&source, 1}, record);
  } catch (const std::system_error& error) {
    record(0, error);
  }
  try {
    if (const auto entry = cache().find(source)) return entry->load();
    if (const auto entry = cache().find_any(source)) return entry->load();
  } catch (const std::runtime_error& error) {
    record(0, error);
  }
  return {};
}

// Whether InterpretedEpilogue can do a key's work.
bool can_interpret(const Key& key) {
  if (key.kind != Key::Kind::plain && key.kind != Key::Kind::fused) return false;
  const auto is_taken = [&key](DataType type) {
    return type == DataType::f16 || type == DataType::bf16 || type == DataType::f32 ||
           type == key.signature.input;
  };
  // Plain int8 kernels keep whole results exact, in int8 and in int32.
  if (key.kind == Key::Kind::plain) {
    return key.signature.output != DataType::i8 && is_taken(key.signature.output);
  }
  return is_taken(key.output) &&
         std::all_of(key.steps.begin(), key.steps.begin() + key.step_count,
                     [&](const Key::Step& step) { return is_taken(step.type); });
}

std::string missing_text(const Key& key, const Slot& slot) {
  const std::string name = name_of(compiled_key(key));
  return joined({"the kernels ", name, " are not built in or cached (", slot.failure,
                 "). Name a compiler in CK_COMPILER and a folder in CK_CACHE; or run `ckProfiler "
                 "compile --kernels ",
                 name, " --cache DIR` where there is a compiler, and copy DIR here"});
}

const Kernels& kernels_of(const Key& key) {
  const Device& device = current_device();
  Slot& slot = slot_of(key, device);
  const std::scoped_lock lock(slot.mutex);
  if (!slot.settled) {
    const Key stand_in = interpreted_key(key.signature, key.grouping);
    auto kernels = obtain(compiled_key(key), device, slot);
    if (!kernels && can_interpret(key) && (kernels = built_in(stand_in, device.target))) {
      std::fprintf(stderr, "ckgemm: a slow, interpreted kernel stands in, as %s\n",
                   missing_text(key, slot).c_str());
    }
    slot.kernels = kernels.value_or(Kernels{});
    for (GemmInstance instance : slot.kernels.instances) {
      // An interpreted kernel was compiled for one signature, but serves this one too.
      instance.plan.signature = key.signature;
      if (instance.plan.targets.has(device.target)) slot.instances.push_back(instance);
    }
    slot.kernels.instances = slot.instances;
    slot.settled = true;
  }
  if (slot.instances.empty() && slot.kernels.permute == nullptr) {
    throw MissingKernels(missing_text(key, slot));
  }
  return slot.kernels;
}

}  // namespace

void configure(const Options& given) { options() = given; }

std::span<const GemmInstance> instances(const Key& key) { return kernels_of(key).instances; }

Status permute(const detail::PermuteCall& call) {
  const Key key = permute_key(call.problem.type);
  if (Status status = validate(key); !status) return status;
  if (!current_device().status) return current_device().status;
  try {
    return kernels_of(key).permute(call);
  } catch (const MissingKernels& error) {
    return Status::error(error.what());
  }
}

void prepare(std::span<const Key> keys) {
  const Device& device = current_device();
  std::vector<Source> sources;
  std::vector<Slot*> slots;
  for (const Key& key : keys) {
    Slot& slot = slot_of(key, device);
    const std::scoped_lock lock(slot.mutex);
    if (slot.settled || !slot.failure.empty() || built_in(compiled_key(key), device.target))
      continue;
    sources.push_back(source_of(compiled_key(key), device.chip));
    slots.push_back(&slot);
  }
  try {
    compile_missing(sources, [&](std::size_t index, const std::exception& error) {
      const std::scoped_lock lock(slots[index]->mutex);
      slots[index]->failure = error.what();
    });
  } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): each use meets it again.
  }
}

std::string fill_cache(std::span<const Key> keys, std::span<const std::string> chips) {
  std::vector<Source> sources;
  for (const std::string& chip : chips) {
    const detail::Target target = detail::chip_named(detail::built_chip_for(chip)).target;
    for (const Key& key : keys) {
      if (!built_in(key, target)) sources.push_back(source_of(key, chip));
    }
  }
  compile_missing(sources, [&](std::size_t index, const std::exception& error) {
    if (dynamic_cast<const CompileError*>(&error) == nullptr) throw;
    throw CompileError(joined({sources[index].name, " ", error.what()}));
  });
  return cache().folder().parent_path();
}

std::vector<GemmInstance> describe(const Key& key, TargetSet targets) {
  const detail::PlanList list = plans_of(compiled_key(key), targets);
  std::vector<GemmInstance> described;
  for (detail::Plan plan : std::span(list.plans, list.count)) {
    plan.signature = key.signature;
    described.emplace_back(plan, nullptr);
  }
  return described;
}

std::string Candidate::folder() { return cache().folder(); }

bool Candidate::is_ready() const {
  const auto entry = cache().find(source_of(plan_, chip_));
  return entry && !entry->spills;
}

std::string Candidate::compile() const {
  try {
    return cache().build(source_of(plan_, chip_)).spills ? "spills registers" : "";
  } catch (const CompileError& error) {
    return error.what();
  }
}

GemmInstance Candidate::load() const {
  const auto entry = cache().find(source_of(plan_, chip_));
  if (!entry) throw std::runtime_error("it has left the cache");
  const std::span<const GemmInstance> instances = entry->load().instances;
  if (instances.empty() || instances[0].plan != plan_) {
    throw std::runtime_error("the headers are not those that ckProfiler was built from");
  }
  return instances[0];
}

}  // namespace ck::inline v1::runtime
