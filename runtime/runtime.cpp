#include "runtime/runtime.hpp"

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <list>
#include <mutex>

#include "ck/arch/emu/settings.hpp"
#include "ck/host/pointers.hpp"
#include "runtime/progress.hpp"
#include "runtime/sources.hpp"

namespace ck::inline v1::runtime {
namespace {

using detail::current_device;
using detail::Device;
using detail::joined;

constexpr std::size_t longest_tuning_table = std::size_t{16} << 20;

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

// Those of some instances that can run a key's problems on these targets. An interpreted kernel was
// compiled for one signature, but takes any output, and if it is unaligned any layout.
std::vector<GemmInstance> serving(const Key& key, std::span<const GemmInstance> instances,
                                  TargetSet targets) {
  std::vector<GemmInstance> found;
  for (const GemmInstance& instance : instances) {
    const detail::Plan& plan = instance.plan;
    const bool same_layout =
        plan.signature.a == key.signature.a && plan.signature.b == key.signature.b;
    if ((plan.targets & targets).empty() || (plan.config.aligned && !same_layout)) continue;
    found.emplace_back(instance).plan.signature = key.signature;
  }
  return found;
}

// What a process has learnt about one key on one chip. It is never asked again, so a sweep does not
// repeat a compiler's failure for every row.
struct Slot {
  Slot(const Key& its_key, std::string its_chip) : key(its_key), chip(std::move(its_chip)) {}

  const Key key;
  const std::string chip;
  std::mutex mutex;
  std::exception_ptr failure;  // Of compiling.
  bool settled = false;
  bool interpreted = false;  // An interpreted kernel stands in.
  std::string missing;       // Why the key's own kernels cannot be had, and how to get them.
  std::optional<Kernels> kernels;
  std::vector<GemmInstance> instances;  // Those of `kernels`.
};

Slot& slot_of(const Key& key, const Device& device) {
  static std::mutex mutex;
  // It is never destroyed, as a program may use its instances while it exits.
  static auto& slots = *new std::list<Slot>;
  const std::scoped_lock lock(mutex);
  // Every call of the C API comes here, and comparing a few keys is far quicker than naming one.
  for (Slot& slot : slots) {
    if (slot.key == key && slot.chip == device.chip) return slot;
  }
  return slots.emplace_back(key, device.chip);
}

// Compiles the sources that the cache lacks, side by side. Returns each one's failure, or null.
std::vector<std::exception_ptr> compile_missing(std::span<const Source> sources) {
  std::vector<std::exception_ptr> failures(sources.size());
  const auto first_twin = [&](std::size_t i) -> std::size_t {
    return std::ranges::find(sources, sources[i]) - sources.begin();
  };
  std::vector<std::size_t> missing;
  for (std::size_t i = 0; i < sources.size(); ++i) {
    if (first_twin(i) != i || cache().find(sources[i])) continue;
    failures[i] = cache().why_it_cannot_build();
    if (!failures[i]) missing.push_back(i);
  }
  if (!missing.empty()) {
    std::fprintf(stderr, "ckgemm: compiling %zu table%s of kernels, once, into %s\n",
                 missing.size(), missing.size() == 1 ? "" : "s", cache().root().c_str());
    compile_in_parallel(missing.size(), options().jobs, [&](std::size_t place) {
      const std::size_t i = missing[place];
      try {
        static_cast<void>(cache().build(sources[i]));
      } catch (const std::exception&) {
        failures[i] = std::current_exception();
      }
      return sources[i].name;
    });
  }
  for (std::size_t i = 0; i < sources.size(); ++i) failures[i] = failures[first_twin(i)];
  return failures;
}

// Says what failed, and what the user can do about it.
std::string missing_text(const std::string& name, const std::exception_ptr& failure,
                         const std::string& unusable_entries) {
  std::string cause = "they have left the cache";
  bool compiler_ran = false;
  try {
    if (failure) std::rethrow_exception(failure);
  } catch (const std::exception& error) {
    cause = error.what();
    compiler_ran = dynamic_cast<const CompileError*>(&error) != nullptr;
  }
  const std::string start = "the kernels " + name + " are missing: ";
  if (!unusable_entries.empty())
    return joined({start, unusable_entries, failure ? "; " + cause : ""});
  if (compiler_ran) return joined({start, "their source ", cause});
  const char* advice =
      ". Name a compiler in CK_COMPILER and a folder in CK_CACHE; or, where there is a compiler, "
      "run `ckProfiler compile --kernels ";
  return joined({start, cause, advice, name, " --cache DIR` and copy DIR here"});
}

// From the program itself, from the cache, or else compiled now. The caller holds the slot's lock.
std::optional<Kernels> obtain(const Key& key, const Device& device, Slot& slot) {
  if (auto kernels = built_in(key, device.target)) return kernels;
  const Source source = source_of(key, device.chip);
  if (!slot.failure) slot.failure = compile_missing({&source, 1})[0];
  std::string unusable;
  for (const Entry& entry : cache().find_all(source, &unusable)) {
    try {
      return entry.load();
    } catch (const std::runtime_error& error) {
      unusable = joined({error.what(), ": delete that file"});
    }
  }
  slot.missing = missing_text(source.name, slot.failure, unusable);
  return {};
}

// Whether InterpretedEpilogue can do a key's work.
bool can_interpret(const Key& key) {
  if (key.kind != Key::Kind::plain && key.kind != Key::Kind::fused) return false;
  if (!key.signature.is_plain() || key.gated || key.steps_after != 0 ||
      key.signature.output_block != 0) {
    return false;
  }
  const auto is_taken = [&key](DataType type) {
    return type == DataType::f16 || type == DataType::bf16 || type == DataType::f32 ||
           type == key.signature.input;
  };
  // The plain key with an int8 output also serves int32, and both must be exact beyond fp32's bits.
  if (key.kind == Key::Kind::plain) {
    return key.signature.output != DataType::i8 && is_taken(key.signature.output);
  }
  return is_taken(key.output) &&
         std::all_of(key.steps.begin(), key.steps.begin() + key.step_count,
                     [&](const Key::Step& step) { return is_taken(step.type); });
}

// The first note says it all. A sweep may have hundreds more.
void note_stand_in(const Key& key, const Slot& slot) {
  static std::atomic_flag has_noted;
  const std::string why =
      has_noted.test_and_set() ? "for " + name_of(key) + " too" : "as " + slot.missing;
  std::fprintf(stderr, "ckgemm: a slow, interpreted kernel stands in, %s\n", why.c_str());
}

const Slot& settled_slot(const Key& key) {
  const Device& device = current_device();
  Slot& slot = slot_of(key, device);
  const std::scoped_lock lock(slot.mutex);
  if (slot.settled) return slot;
  auto kernels = obtain(compiled_key(key), device, slot);
  if (!kernels && can_interpret(key)) {
    kernels = built_in(interpreted_key(key.signature, key.grouping), device.target);
    slot.interpreted = kernels.has_value();
    if (slot.interpreted) note_stand_in(key, slot);
  }
  if (kernels) {
    slot.instances = serving(key, kernels->instances, device.target);
    kernels->instances = slot.instances;
    if (!key.is_gemm() || !slot.instances.empty()) slot.kernels = kernels;
  }
  slot.settled = true;
  return slot;
}

}  // namespace

const Kernels& kernels_of(const Key& key) {
  const Slot& slot = settled_slot(key);
  if (!slot.kernels) throw MissingKernels(slot.missing);
  return *slot.kernels;
}

void configure(const Options& given) { options() = given; }

std::span<const GemmInstance> instances(const Key& key) { return kernels_of(key).instances; }

std::string why_interpreted(const Key& key) {
  const Slot& slot = settled_slot(key);
  return slot.interpreted ? slot.missing : "";
}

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

void use_tuning_table(const std::string& path) {
  if (!fs::is_regular_file(path)) throw std::invalid_argument("there is no file " + path);
  const std::string text = OpenFile(path, O_RDONLY).read(longest_tuning_table + 1);
  if (text.size() > longest_tuning_table || !text.contains("// ckgemm tuning table, format "))
    throw std::invalid_argument(path + " is not a tuning table");
  const Source source{"tuning-table", "", "Kernels{.tuned_rows = ck::detail::tuning_tables}", text};
  const std::exception_ptr failure = compile_missing({&source, 1})[0];
  const std::vector<Entry> entries = cache().find_all(source);
  try {
    if (entries.empty() && failure) std::rethrow_exception(failure);
  } catch (const std::exception& error) {
    throw MissingKernels(joined({"the tuning table ", path, ": ", error.what()}));
  }
  if (entries.empty()) throw MissingKernels(path + " has left the cache");

  static std::mutex mutex;
  static auto& links = *new std::list<detail::TunedRows>;
  const std::scoped_lock lock(mutex);
  // Of two rows for one problem, the one that is found first serves. So the newest go in front.
  for (auto* rows = entries[0].load().tuned_rows; rows != nullptr; rows = rows->next) {
    links.push_back({rows->sorted, detail::tuning_tables});
    __atomic_store_n(&detail::tuning_tables, &links.back(), __ATOMIC_RELEASE);
  }
}

detail::Dispatch dispatch(const detail::GemmCall& call, const Key& key, detail::UnusedRow* unused) {
  if (call.problem.by_pointer) return {instances(key), first_launch_of(instances(key), call)};
  // A row's kernel has no factors in its steps.
  const bool has_factors = std::ranges::any_of(key.steps, &Key::Step::scaled);
  const detail::Dispatch tuned =
      has_factors ? detail::Dispatch{{}, call} : apply_tuning({{}, call}, chain_of(key), unused);
  return tuned.instances.empty() ? detail::Dispatch{instances(key), call} : tuned;
}

void prepare(std::span<const Key> keys) {
  const Device& device = current_device();
  std::vector<Source> sources;
  std::vector<Slot*> slots;
  for (const Key& key : keys) {
    Slot& slot = slot_of(key, device);
    const std::scoped_lock lock(slot.mutex);
    if (slot.settled || built_in(compiled_key(key), device.target)) continue;
    sources.push_back(source_of(compiled_key(key), device.chip));
    slots.push_back(&slot);
  }
  const std::vector<std::exception_ptr> failures = compile_missing(sources);
  for (std::size_t i = 0; i < slots.size(); ++i) {
    const std::scoped_lock lock(slots[i]->mutex);
    slots[i]->failure = failures[i];
  }
  for (const Key& key : keys) settled_slot(key);
}

std::string fill_cache(std::span<const Key> keys, std::span<const std::string> chips) {
  std::vector<Source> sources;
  for (const std::string& chip : chips) {
    const detail::Target target = detail::chip_named(detail::built_chip_for(chip)).target;
    for (const Key& key : keys) {
      if (!built_in(compiled_key(key), target))
        sources.push_back(source_of(compiled_key(key), chip));
    }
  }
  const std::vector<std::exception_ptr> failures = compile_missing(sources);
  for (std::size_t i = 0; i < sources.size(); ++i) {
    try {
      if (failures[i] && cache().find_all(sources[i]).empty()) std::rethrow_exception(failures[i]);
    } catch (const CompileError& error) {
      throw CompileError(joined({sources[i].name, " ", error.what()}));
    }
  }
  return cache().root();
}

std::vector<GemmInstance> describe(const Key& key, TargetSet targets) {
  const detail::PlanList list = plans_of(compiled_key(key), targets);
  std::vector<GemmInstance> described;
  for (const detail::Plan& plan : std::span(list.plans, list.count)) {
    described.emplace_back(plan, nullptr);
  }
  return serving(key, described, targets);
}

std::string TrialKernel::folder() { return cache().folder(); }

bool TrialKernel::is_ready() const {
  const auto entry = cache().find(source_of(key_, plan_, chip_));
  return entry && !entry->spills;
}

std::string TrialKernel::compile() const {
  try {
    return cache().build(source_of(key_, plan_, chip_)).spills ? "spills registers" : "";
  } catch (const CompileError& error) {
    return error.what();
  }
}

GemmInstance TrialKernel::load() const {
  const auto entry = cache().find(source_of(key_, plan_, chip_));
  if (!entry) throw std::runtime_error("it has left the cache");
  const std::span<const GemmInstance> instances = entry->load().instances;
  if (instances.empty() || instances[0].plan != plan_) {
    throw std::runtime_error("the headers are not those that ckProfiler was built from");
  }
  return instances[0];
}

}  // namespace ck::inline v1::runtime
