// YAML as a tree that knows its lines, with aliases and `<<` merges resolved.
#pragma once

#include <deque>
#include <map>

#include "lists/limits.hpp"
#include "lists/text.hpp"

namespace profiler::lists {

// Keys and scalars are in lower case, and untyped: a bare N is no boolean.
struct Node {
  enum Kind : std::uint8_t { null, scalar, list, mapping };
  struct Child {
    std::string key;  // Empty in a list.
    const Node* node;
  };

  Kind kind = null;
  const Line* line = nullptr;
  std::string text;
  std::vector<Child> children;

  // The last value under `key`, or a null node.
  const Node& operator[](std::string_view key) const;
};

struct BadYaml : BadFile {};

// Owns the nodes. Anchors and limits carry over from one call of parse() to the next.
class YamlParser {
 public:
  // The documents in `text`, which was cut from `lines`. Throws BadYaml, or BadFile at a limit.
  std::vector<const Node*> parse(std::string text, LineSpan lines);

 private:
  class Events;
  struct Anchor {
    const Node* node;
    std::int64_t values;  // How many an alias stands for.
  };

  const Node* read_node(Events& events, int depth);
  void read_mapping(Events& events, int depth, Node& mapping);

  std::deque<Node> nodes_;
  std::map<std::string, Anchor> anchors_;
  std::int64_t values_ = 0;
};

}  // namespace profiler::lists
