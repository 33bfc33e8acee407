// Problems, results and instances as JSON.
#include <nlohmann/json.hpp>

#include "problem/text.hpp"
#include "results/run.hpp"

namespace profiler {
namespace {

using Json = nlohmann::ordered_json;

// A file's name need not be UTF-8.
std::string line_of(const Json& json) {
  return json.dump(-1, ' ', false, Json::error_handler_t::replace) + "\n";
}

Json measured(std::optional<double> value) { return value > 0.0 ? Json(*value) : Json(); }

Json json_of(Scalar x) { return x.imag == 0 ? Json(x.real) : Json::array({x.real, x.imag}); }

void add_shape(Json& json, const GemmProblem& p) {
  json["m"] = p.m;
  json["n"] = p.n;
  json["k"] = p.k;
  json["batch"] = p.batch;
  for (const auto& [name, storage] : {std::pair{'a', p.a}, {'b', p.b}, {'c', p.c}, {'d', p.d}}) {
    json[std::string("ld") + name] = storage.ld;
    json[std::string("stride_") + name] = storage.batch_stride;
  }
}

Json json_of(const Problem& given) {
  const Problem problem = as_named(given);
  Json json;
  const auto* permute = problem.permute();
  const auto* list = problem.list();
  const Extents extents = extents_of(problem);
  json["op"] = permute != nullptr ? "permute" : list != nullptr ? "grouped_gemm" : "gemm";
  json["type"] = info(permute != nullptr ? permute->type : problem.gemm().input).name;
  if (permute == nullptr) {
    json["a_type"] = info(extents.a.type).name;
    json["b_type"] = info(extents.b.type).name;
  }
  json["output_type"] = info(extents.d.type).name;
  json["layout"] = layout_text(problem);
  for (const char* key : {"m", "n", "k", "batch"}) json[key] = nullptr;
  if (list != nullptr) {
    for (const GemmProblem& p : *list) add_shape(json["groups"].emplace_back(), p);
  } else if (permute != nullptr) {
    for (int i = 0; i < permute->rank; ++i) {
      json["lengths"].push_back(permute->lengths[i]);
      json["in_strides"].push_back(permute->in_strides[i]);
      json["out_strides"].push_back(permute->out_strides[i]);
    }
    json["scale"] = json_of(permute->scale);
  } else {
    const auto& p = problem.gemm();
    add_shape(json, p);
    json["alpha"] = json_of(p.alpha);
    json["beta"] = json_of(p.beta);
    json["precision"] = ck::detail::name_of(p.precision);
    json["in_place"] = overwrites_c(given);
    const std::string epilogue = epilogue_text(problem);
    json["epilogue"] = epilogue.empty() ? Json() : Json(epilogue);
    json["expert_rows"] = p.experts == 0 ? Json() : Json(problem.expert_rows);
  }
  const Work work = work_of(problem);
  json["flop"] = work.flop;
  json["bytes"] = work.bytes;
  json["calls"] = problem.calls;
  json["origin"] = problem.origin;
  return json;
}

Json json_of(const Attempt& attempt) {
  Json json;
  json["instance"] = attempt.candidate.kernel.name;
  json["split_k"] = attempt.candidate.split_k;
  json["ms"] = measured(attempt.ms);
  json["verdict"] = attempt.refused() ? "refused" : name_of(attempt.outcome.verdict);
  if (!attempt.ok()) {
    json["reason"] = attempt.refused() ? attempt.candidate.refusal : attempt.outcome.message;
  }
  return json;
}

}  // namespace

std::string as_utf8(const std::string& text) {
  return Json::parse(line_of(text)).get<std::string>();
}

std::string json_line(const Problem& problem) { return line_of(json_of(problem)); }

std::string json_line(const Problem& problem, const Result& result) {
  Json json = json_of(problem);
  // A winner's name has a key of its own, and its other keys share a prefix.
  const auto add = [&](const char* key, const std::string& prefix,
                       const std::optional<Finalist>& winner, bool is_ours) {
    json[key] = winner ? Json(winner->name) : Json();
    if (is_ours) json[prefix + "split_k"] = winner ? Json(winner->split_k) : Json();
    json[prefix + "ms"] = measured(winner ? winner->ms : 0);
    json[prefix + "spread"] = winner && winner->spread ? Json(*winner->spread) : Json();
  };
  add("instance", "", result.best, true);
  json["tflops"] = work_of(problem).tflops(result.best ? result.best->ms : 0);
  json["gb_per_s"] = work_of(problem).gb_per_s(result.best ? result.best->ms : 0);
  add("peer", "peer_", result.peer, false);
  json["ratio"] = measured(ratio(result.best, result.peer));
  add("pick", "pick_", result.pick, true);
  add("plain_peer", "plain_peer_", result.plain_peer, false);
  json["pick_ratio"] = measured(ratio(result.pick, result.plain_peer));
  json["verified"] = result.verdict() == Verdict::verified;
  json["verdict"] = name_of(result.verdict());
  json["checked"] = result.checked;
  json["too_large"] = result.too_large;
  json["emulated"] = result.emulated;
  json["share"] = result.best ? Json(result.best->share) : Json();
  json["device"] = ck::detail::current_device().product;
  json["errors"] = result.errors;
  json["attempts"] = Json::array();
  for (const Attempt& attempt : result.attempts) json["attempts"].push_back(json_of(attempt));
  return line_of(json);
}

std::string json_line(const GemmInstance& instance, const std::string& form,
                      const std::string& kernels, const std::vector<std::string>& chips) {
  return line_of({{"instance", instance.name()},
                  {"type", info(instance.plan.signature.input).name},
                  {"layout", layout_code(instance.plan.signature)},
                  {"form", form},
                  {"targets", chips},
                  {"kernels", kernels}});
}

}  // namespace profiler
