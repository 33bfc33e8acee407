#include "ck/client/kernels.hpp"

#include <algorithm>
#include <cstdio>
#include <span>
#include <stdexcept>

#include "ck/host/list.hpp"
#include "runtime/runtime.hpp"

namespace ck::inline v1::detail::client {
namespace {

void require(const Status& status) {
  if (!status) throw std::runtime_error(status.message());
}

// Composable Kernel's f8_t is OCP on the AMD chips that multiply that flavour, and else FNUZ.
DataType f8_type() {
  constexpr TargetSet ocp = Target::cdna4 | Target::rdna4 | Target::gfx125;
  return ocp.has(chip_named(current_device().chip).target) ? DataType::e4m3 : DataType::e4m3_fnuz;
}

// No kernel takes tf32 from memory, so it stands for the types that are unknown.
DataType data_type_of(Type type) {
  using enum DataType;
  constexpr DataType types[] = {f16, bf16, f32, f64, i8, i32, e4m3, tf32};
  return type == Type::f8 ? f8_type() : types[static_cast<int>(type)];
}

Storage storage_of(const Operand& x) {
  return {x.row_major ? Order::row_major : Order::col_major, x.ld, x.batch_stride};
}

DataType input_of(const Gemm& g) {
  return g.rounds_to_f8 ? f8_type() : common_input(data_type_of(g.a.type), data_type_of(g.b.type));
}

// Whether alpha and beta say it all, with D as C, and the output has a type that they can give.
bool is_linear(const Gemm& g) {
  if (g.operation.last != Operation::Last::none) return false;
  const DataType a = data_type_of(g.a.type), b = data_type_of(g.b.type);
  const GemmProblem types{
      .input = input_of(g), .output = data_type_of(g.e.type), .stored_a = a, .stored_b = b};
  if (!has_output(types)) return false;
  return g.ds.empty() || (g.operation.steps == "+" && g.ds[0].type == g.e.type &&
                          g.ds[0].row_major == g.e.row_major);
}

// It lacks only its functor.
GemmCall call_of(const Gemm& g, bool fused) {
  const DataType a = data_type_of(g.a.type), b = data_type_of(g.b.type);
  GemmCall call{.problem = {.input = input_of(g),
                            .output = data_type_of(g.e.type),
                            .m = g.m,
                            .n = g.n,
                            .k = g.k,
                            .batch = g.batch,
                            .a = storage_of(g.a),
                            .b = storage_of(g.b),
                            .c = storage_of(g.e),
                            .d = storage_of(g.e),
                            .alpha = g.operation.alpha,
                            .stored_a = a,
                            .stored_b = b,
                            .fused = fused,
                            .wraps = true},
                .a = g.a.data,
                .b = g.b.data,
                .d = const_cast<void*>(g.e.data)};
  GemmProblem& p = call.problem;
  for (const Operand& d : g.ds) {
    const Storage storage = storage_of(d);
    if (fused) {
      call.extras[p.extra_count] = d.data;
      p.extras[p.extra_count++] = extra_of(data_type_of(d.type), storage);
    } else {
      call.c = d.data;
      p.c = storage;
      p.beta = g.operation.beta.value_or(1);
    }
  }
  return call;
}

runtime::Formula formula_of(const Operation& operation) {
  using enum runtime::Activation;
  constexpr runtime::Activation lasts[] = {none, relu, fast_gelu};
  runtime::Formula formula{.activation = lasts[static_cast<int>(operation.last)]};
  for (std::size_t i = 0; i < operation.steps.size(); ++i) {
    formula.steps[i] = {operation.steps[i] == '*', operation.beta.value_or(1)};
  }
  return formula;
}

// Bilinear's beta comes only with each argument, so its kernels must be ready for any.
runtime::Key key_of(const Gemm& like, bool in_list) {
  const GemmProblem types = call_of(like, !is_linear(like)).problem;
  runtime::Key key = runtime::key_of(types, formula_of(like.operation), in_list);
  if (key.step_count != 0) key.steps[0].scaled = like.operation.beta.has_value();
  return key;
}

// The calls of an argument's problems, which share one formula.
struct Calls {
  Calls(const std::vector<Gemm>& gemms, const Argument& argument, bool fused, hipStream_t stream)
      : split_k(argument.stream_k ? stream_k : std::max(argument.k_batch, 0)) {
    if (!gemms.empty()) formula = formula_of(gemms[0].operation);
    for (const Gemm& gemm : gemms) {
      GemmCall& call = all.emplace_back(call_of(gemm, fused));
      call.functor = &formula;
      call.split_k = split_k;
      call.stream = stream;
    }
  }
  Calls(const Calls&) = delete;
  Calls& operator=(const Calls&) = delete;

  [[nodiscard]] ListCall list() const { return {all, split_k}; }

  int split_k;
  runtime::Formula formula;
  std::vector<GemmCall> all;
};

// Runs the best of some instances: on the whole list if they are for lists, or else on each problem
// in turn.
class GemmKernel final : public Kernel {
 public:
  GemmKernel(std::string name, std::span<const GemmInstance> instances, const Gemm& like)
      : name_(std::move(name)),
        instances_(instances),
        key_for_one_(key_of(like, false)),
        fused_(!is_linear(like)) {}

  [[nodiscard]] std::string name() const override { return name_; }

  [[nodiscard]] std::size_t workspace_bytes(const Argument& argument) const override {
    return bytes_for(Calls(argument.gemms, argument, fused_, nullptr));
  }

  [[nodiscard]] bool supports(const Argument& argument) const override {
    if (argument.permute) return false;
    if (argument.fetch) return argument.device_problems != nullptr;
    const Calls calls(argument.gemms, argument, fused_, nullptr);
    const Device& device = current_device();
    if (!device.status || !validate(calls.list())) return false;
    if (takes_lists()) return choose(instances_, calls.list(), device) != nullptr;
    return std::ranges::all_of(calls.all, [&](const GemmCall& call) {
      return choose(instances_, call, device).instance != nullptr;
    });
  }

  void enqueue(const Argument& argument, hipStream_t stream) const override {
    if (argument.permute) throw std::runtime_error("the argument is for another operation");
    if (argument.fetch && argument.device_problems == nullptr) {
      throw std::runtime_error("call SetDeviceKernelArgs before Run");
    }
    Calls calls(argument.fetch ? argument.fetch(argument.device_problems, stream) : argument.gemms,
                argument, fused_, stream);
    require(validate(calls.list()));

    void* const workspace = argument.p_workspace_;
    const std::size_t wanted = workspace == nullptr ? 0 : bytes_for(calls);
    const std::size_t bytes = workspace == nullptr ? 0 : argument.workspace_bytes.value_or(wanted);
    const int split_k = bytes < wanted ? 1 : calls.split_k;
    if (takes_lists() && bytes >= ListCall{calls.all}.needed_bytes()) {
      require(run_best(instances_, ListCall{calls.all, split_k, workspace, bytes, stream}));
      return;
    }
    // A list's kernels keep its problems in the workspace. Without one, others must take over.
    const auto instances = takes_lists() ? runtime::instances(key_for_one_) : instances_;
    std::vector<Dispatch> problems;
    for (GemmCall& call : calls.all) {
      call.split_k = split_k;
      call.workspace = workspace;
      call.workspace_bytes = bytes;
      problems.push_back({instances, call});
    }
    require(run_sequentially(problems));
  }

 private:
  [[nodiscard]] bool takes_lists() const { return instances_[0].launch_list != nullptr; }

  [[nodiscard]] std::size_t bytes_for(const Calls& calls) const {
    if (takes_lists()) return calls.list().needed_bytes();
    std::size_t bytes = 0;
    for (const GemmCall& call : calls.all) {
      bytes = std::max(bytes, best_workspace_bytes(instances_, call));
    }
    return bytes;
  }

  std::string name_;
  std::span<const GemmInstance> instances_;
  runtime::Key key_for_one_;
  bool fused_;
};

class PermuteKernel final : public Kernel {
 public:
  [[nodiscard]] std::string name() const override { return "permute"; }

  [[nodiscard]] std::size_t workspace_bytes(const Argument& /*argument*/) const override {
    return 0;
  }

  [[nodiscard]] bool supports(const Argument& argument) const override {
    return argument.permute && validate(call_of(*argument.permute, nullptr));
  }

  void enqueue(const Argument& argument, hipStream_t stream) const override {
    if (!argument.permute) throw std::runtime_error("the argument is for another operation");
    require(runtime::permute(call_of(*argument.permute, stream)));
  }

 private:
  static PermuteCall call_of(const Permute& p, hipStream_t stream) {
    const auto padded = [](std::vector<std::int64_t> values) {
      values.resize(max_rank);
      Dimensions dimensions;
      std::ranges::copy(values, dimensions.begin());
      return dimensions;
    };
    return {{data_type_of(p.type), static_cast<int>(p.lengths.size()), padded(p.lengths),
             padded(p.in_strides), padded(p.out_strides), p.scale},
            p.in,
            p.out,
            stream};
  }
};

class Event {
 public:
  Event() { require(check(hipEventCreate(&event_), "creating an event")); }
  Event(const Event&) = delete;
  Event& operator=(const Event&) = delete;
  ~Event() { static_cast<void>(hipEventDestroy(event_)); }

  void record(hipStream_t stream) { require(check(hipEventRecord(event_, stream), "timing")); }

  [[nodiscard]] float milliseconds_since(const Event& start) const {
    float milliseconds = 0;
    require(check(hipEventSynchronize(event_), "the kernel"));
    require(check(hipEventElapsedTime(&milliseconds, start.event_, event_), "timing"));
    return milliseconds;
  }

 private:
  hipEvent_t event_{};
};

// GetInstances() has no other way to say why its list lacks something.
bool is_available(const runtime::Key& key) {
  try {
    runtime::instances(key);
    return true;
  } catch (const runtime::MissingKernels& error) {
    std::fprintf(stderr, "ckgemm: %s\n", error.what());
    return false;
  }
}

Kernels kernels_among(std::span<const GemmInstance> instances, const Gemm& like) {
  Kernels kernels{std::make_shared<GemmKernel>("automatic", instances, like)};
  for (const GemmInstance& instance : instances) {
    if (instance.plan.config.precision != Precision::full) continue;
    kernels.push_back(std::make_shared<GemmKernel>(instance.name(), std::span(&instance, 1), like));
  }
  return kernels;
}

}  // namespace

float Kernel::run(const Argument& argument, const StreamConfig& config) const {
  if (!config.time_kernel_) {
    enqueue(argument, config.stream_id_);
    return 0;
  }
  const int runs = std::max(config.nrepeat_, 1);
  Event start, stop;
  for (int i = 0; i < config.cold_niters_; ++i) enqueue(argument, config.stream_id_);
  start.record(config.stream_id_);
  for (int i = 0; i < runs; ++i) enqueue(argument, config.stream_id_);
  stop.record(config.stream_id_);
  return stop.milliseconds_since(start) / static_cast<float>(runs);
}

Kernels gemm_kernels(const Gemm& like, bool grouped) {
  require(current_device().status);
  if (like.ds.size() != like.operation.steps.size()) return {};
  // A list may also run one problem after another, and no Run should wait for a compiler.
  std::vector<runtime::Key> keys = {key_of(like, grouped)};
  if (grouped) keys.push_back(key_of(like, false));
  // Composable Kernel's int8 outputs wrap, and a functor's would saturate.
  if (!validate(keys[0]) || (!is_linear(like) && like.e.type == Type::i8)) return {};
  runtime::prepare(keys);
  for (const runtime::Key& key : keys) {
    if (is_available(key)) return kernels_among(runtime::instances(key), like);
  }
  return {};
}

Kernels permute_kernels(Type type) {
  require(current_device().status);
  const runtime::Key key = runtime::permute_key(data_type_of(type));
  if (!validate(key) || !is_available(key)) return {};
  return {std::make_shared<PermuteKernel>()};
}

void copy_to_host(void* to, const void* from, std::size_t bytes, hipStream_t stream) {
  const char* action = "reading the problems from the device";
  require(check(hipMemcpyAsync(to, from, bytes, hipMemcpyDeviceToHost, stream), action));
  require(check(hipStreamSynchronize(stream), action));
}

}  // namespace ck::inline v1::detail::client
