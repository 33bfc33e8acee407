// An operation's output in Composable Kernel's form.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "commands/commands.hpp"

namespace profiler {
namespace {

std::string tensor_line(std::string_view label, std::span<const std::int64_t> lengths,
                        std::span<const std::int64_t> strides) {
  return fmt::format("{}: dim {}, lengths {{{}}}, strides {{{}}}\n", label, lengths.size(),
                     fmt::join(lengths, ", "), fmt::join(strides, ", "));
}

std::string matrix_line(std::string_view name, std::string_view axes, const Extent& extent,
                        bool batched) {
  const Storage& storage = extent.storage;
  const std::int64_t lengths[] = {extent.batch, extent.rows, extent.cols};
  const std::int64_t strides[] = {storage.batch_stride, storage.offset(0, 1, 0),
                                  storage.offset(0, 0, 1)};
  const int first = batched ? 0 : 1;
  return tensor_line(fmt::format("{}_{}{}", name, batched ? "g_" : "", axes),
                     std::span(lengths).subspan(first), std::span(strides).subspan(first));
}

std::string log_lines(const Fixture::Contents& contents, Format format) {
  const auto line = [](const char* label, const std::vector<double>& values) {
    return fmt::format("{}{:g}\n", label, fmt::join(values, ","));
  };
  if (format == Format::permute) {
    return line("a : ", contents.a) + line("host_b: ", contents.expected) +
           line("b: ", contents.output);
  }
  const std::string host =
      line(format == Format::batched ? "c_host: " : "c_host  : ", contents.expected);
  const std::string device = line("c_device: ", contents.output);
  return line("a : ", contents.a) + line("b: ", contents.b) +
         (format == Format::grouped ? device + host : host + device);
}

// As Composable Kernel counts it. Only gemm_mx counts the bytes of scales, and it adds flop for
// them.
Work printed_work(const Request& request) {
  const Format format = request.operation->format;
  Work work = work_of(request.problem);
  if (format == Format::mx) return {work.flop + work.flop / 32, work.bytes};
  for (const auto& [part, extent] : extents_of(request.problem).parts) {
    work.bytes -= extent.bytes_of(extent.elements());
  }
  return work;
}

bool best_has_split_k(Format format) {
  return format == Format::split_k || format == Format::b_scale || format == Format::mx;
}

// "0.0125 ms, 36.2388 TFlops, 188.744 GB/s", with the time right-aligned in `width` columns.
std::string rates_text(const Request& request, double ms, int width = 0) {
  const Work work = printed_work(request);
  return fmt::format("{:>{}} ms, {:g} TFlops, {:g} GB/s", fmt::format("{:g}", ms), width,
                     work.tflops(ms), work.gb_per_s(ms));
}

std::string marked(const std::string& name, double share, const Result& result) {
  return result.emulated ? fmt::format("{} ({})", name, emulation_text(share)) : name;
}

std::string grouped_lines(const Request& request, const Result& result, const Attempt& attempt) {
  const std::string& name = attempt.candidate.kernel.name;
  if (attempt.refused()) return "Instance: " + name + ", does not support this GEMM problem\n";
  std::string text = attempt.contents ? log_lines(*attempt.contents, Format::grouped) : "";
  if (attempt.outcome.verdict != Verdict::unverified) {
    text +=
        fmt::format("Instance: {} verification {}\n", name, attempt.ok() ? "SUCCEED" : "FAILED");
  }
  if (!attempt.ok() || !request.method.time) return text;
  return text + fmt::format("Perf: {}, {}, KBatch {}\n", rates_text(request, attempt.ms, 10),
                            marked(name, attempt.outcome.share, result), attempt.candidate.split_k);
}

std::string attempt_lines(const Request& request, const Result& result, const Attempt& attempt) {
  const Format format = request.operation->format;
  if (format == Format::grouped) return grouped_lines(request, result, attempt);
  const std::string& name = attempt.candidate.kernel.name;
  if (attempt.refused()) return name + " does not support this problem\n";

  std::string text;
  if (attempt.ok()) {
    text = fmt::format("Perf: {}, {}",
                       rates_text(request, attempt.ms, format == Format::batched ? 0 : 10),
                       marked(name, attempt.outcome.share, result));
  } else {
    text = name + (attempt.outcome.verdict == Verdict::wrong ? " gave a wrong result" : " failed");
  }
  if (best_has_split_k(format) || format == Format::ab_scale)
    text += fmt::format(", KBatch {}", attempt.candidate.split_k);
  return text + "\n" + (attempt.contents ? log_lines(*attempt.contents, format) : "");
}

std::string best_line(const Request& request, const Result& result) {
  const Finalist& best = *result.best;
  const Format format = request.operation->format;
  // Without times there is no winner to name.
  const std::string name =
      request.method.time ? marked(best.name, best.share, result) : "(not timed)";
  if (!request.method.time && (format == Format::permute || format == Format::grouped)) return {};
  if (format == Format::permute) {
    return fmt::format("Best perf = {:g} ms, {:g} GB/s, {}\n", best.ms,
                       work_of(request.problem).gb_per_s(best.ms), name);
  }
  const std::string rates = rates_text(request, best.ms);
  if (format == Format::grouped) {
    return fmt::format("Best Perf: {}, {}, KBatch = {}\n", rates, name, best.split_k);
  }
  if (format != Format::gemm && format != Format::ab_scale && !best_has_split_k(format)) {
    return fmt::format("Best Perf: {}, {}\n", rates, name);
  }

  const auto& p = request.problem.gemm();
  const auto layout = [](const Storage& storage) {
    return storage.order == Order::row_major ? "RowMajor" : "ColumnMajor";
  };
  const std::string layouts =
      format == Format::mx ? fmt::format("ALayout = {} BLayout = {} CLayout = {}", layout(p.a),
                                         layout(p.b), layout(p.d))
                           : fmt::format("ALayout =  {} BLayout =  {}", layout(p.a), layout(p.b));
  return fmt::format(
      "Best Perf for datatype = {} {} M = {} N = {} K = {} StrideA = {} "
      "StrideB = {} Stride{} = {}{} : {}, {}\n",
      upstream_name(p.output), layouts, p.m, p.n, p.k, p.a.ld, p.b.ld,
      p.extra_count != 0 || format == Format::ab_scale ? 'E' : 'C', p.d.ld,
      best_has_split_k(format) ? fmt::format(" KBatch = {}", best.split_k) : "", rates, name);
}

std::string peer_line(const Request& request, const std::optional<Finalist>& peer,
                      std::string_view role, const std::optional<Finalist>& ours) {
  const std::optional<double> speedup = ratio(ours, peer);
  if (!speedup) return {};
  return fmt::format("Peer: {}, {}; {}, {}, is {:.3f} times as fast\n",
                     rates_text(request, peer->ms), peer->name, role, ours->name, *speedup);
}

// Each of the operations with scales has labels of its own.
std::string scaled_tensor_lines(const Extents& extents, Format format) {
  const auto line = [](const char* name, const char* axes, const Extent& extent) {
    return matrix_line(name, axes, extent, false);
  };
  const auto& [a, b, c, d, extras, parts] = extents;
  const Extent& b_scales = parts.at(Part::b_scales);
  if (format == Format::b_scale) {
    return line("a", "m_k", a) + line("b", "k_n", b) + line("b1", "k_n", b_scales) +
           line("c", "m_n", d);
  }
  const Extent& a_scales = parts.at(Part::a_scales);
  if (format == Format::mx) {
    return line("a", "m_k", a) + line("a", "m_k_scale", a_scales) + line("b", "k_n", b) +
           line("b", "k_n_scale", b_scales) + line("c", "m_n", d);
  }
  return line("a0", "m_k", a) + line("a1", "m_k", a_scales) + line("b0", "k_n", b) +
         line("b1", "k_n", b_scales) + line("e", "m_n", d);
}

}  // namespace

std::string opening_lines(const Request& request) {
  if (request.operation->format != Format::b_scale) return {};
  const GemmProblem& p = request.problem.gemm();
  std::string text = fmt::format(
      "Start profiling\nM:{}, N:{}, K:{}, StrideA:{}, StrideB:{}, StrideC:{}, KBatch:{}\n", p.m,
      p.n, p.k, p.a.ld, p.b.ld, p.d.ld, request.problem.split_k);
  if (const auto [warmup, iterations, mib] = request.method.timer; warmup && iterations && mib) {
    text += fmt::format("n_warmup:{}, n_iter:{}, rotating:{}\n", *warmup, *iterations,
                        std::int64_t{*mib} << 20);
  }
  return text + fmt::format("F16_I{}_F16 {}_{}_MN K_{}\n", info(p.type_b()).bits(),
                            p.a.order == Order::row_major ? "MK" : "KM",
                            p.b.order == Order::row_major ? "KN" : "NK", p.b_scales.format.k);
}

std::string tensor_lines(const Problem& problem, Format format) {
  if (const auto* p = problem.permute()) {
    const auto used = [&](const auto& all) { return std::span(all).first(p->rank); };
    return tensor_line("A", used(p->lengths), used(p->in_strides)) +
           tensor_line("B", used(p->lengths), used(p->out_strides));
  }
  if (format == Format::grouped) return {};
  const auto& p = problem.gemm();
  if (p.signature().has_scales()) return scaled_tensor_lines(extents_of(problem), format);
  const auto [a, b, c, d, extras, parts] = extents_of(problem);
  const bool batched = format == Format::batched;
  std::string text = matrix_line("a", "m_k", a, batched) +
                     matrix_line("b", "k_n", b, batched || format == Format::experts);
  if (!problem.in_place) text += matrix_line("d", "m_n", c, false);
  for (int i = 0; i < p.extra_count; ++i) {
    text += tensor_line(fmt::format("d{}_m_n", i), std::array{p.m, p.n},
                        std::array{p.extras[i].row_stride, p.extras[i].col_stride});
  }
  const bool has_epilogue = format == Format::fused || p.extra_count != 0;
  return text + matrix_line(has_epilogue ? "e" : "c", "m_n", d, batched);
}

std::string result_lines(const Request& request, const Result& result) {
  std::set<std::string> names;
  for (const Attempt& attempt : result.attempts) names.insert(attempt.candidate.kernel.name);

  std::string text;
  if (request.operation->rotates()) text += fmt::format("rotating count: {}\n", result.copies);
  if (request.operation->format == Format::mx) text += "finding op instances...\n";
  if (request.operation->format != Format::grouped) {
    const char* checked = request.method.verify ? ", with verification" : ", without verification";
    text += fmt::format("found {} instances{}\n", names.size(),
                        request.operation->streams ? checked : "");
  }
  for (const Attempt& attempt : result.attempts) text += attempt_lines(request, result, attempt);
  const std::string sample = sample_text(result.checked, "Sampled: ");
  if (!sample.empty()) text += sample + "; --full checks all of it\n";
  text += peer_line(request, result.peer, "our best", result.best);
  text += peer_line(request, result.plain_peer, "ck::gemm's pick", result.pick);
  return result.best ? text + best_line(request, result) : text;
}

}  // namespace profiler
