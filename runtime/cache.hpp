// Compiled kernels on disk, one shared object for each source.
//
//   ROOT/BUILD-COMPILER/NAME-SOURCE.so     BUILD, COMPILER and SOURCE are digests
//
// An entry appears by one rename and ends in a checksum, so a kill, a full disk or a power cut
// leaves either a whole entry or one that is built again. A lock beside it makes other processes
// wait for the first one's result. Entries are code, so only folders and files that no other user
// can change are read.
#pragma once

#include <exception>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "runtime/compiler.hpp"
#include "runtime/kernels.hpp"

namespace ck::inline v1::runtime {

// The compiler ran and found fault with a source.
struct CompileError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// C++ that gives the Kernels of a module.
struct Source {
  std::string name;        // For people who read the folder.
  std::string chip;        // One of the build's, or empty if one module serves them all.
  std::string expression;  // In the scope of instantiate.hpp and ck::runtime.
  std::string header{};    // The text of a user's header, to include before that.

  friend bool operator==(const Source&, const Source&) = default;
};

struct Entry {
  fs::path path;
  bool spills;  // A kernel of it keeps registers in memory.

  // The module stays loaded for good. Throws std::runtime_error if it does not load.
  [[nodiscard]] Kernels load() const;
};

// Threads may share one.
class Cache {
 public:
  // An empty root is the user's default. A missing compiler or an unusable root shows only in
  // folder() and build(), so a cache that was filled ahead can still be read.
  Cache(Compiler compiler, const fs::path& root);

  // Where this compiler's entries go. Throws std::system_error if none can be made.
  [[nodiscard]] const fs::path& folder() const;

  // What folder() would throw; null if nothing.
  [[nodiscard]] std::exception_ptr why_it_cannot_build() const { return no_folder_; }

  // Empty if it cannot be trusted.
  [[nodiscard]] const fs::path& root() const { return root_; }

  // The entry that this compiler has made.
  [[nodiscard]] std::optional<Entry> find(const Source& source) const;

  // That, and then those of any other compiler for this build, perhaps from another machine. If it
  // passes over a file, `objection` says why.
  [[nodiscard]] std::vector<Entry> find_all(const Source& source,
                                            std::string* objection = nullptr) const;

  // Compiles it, unless another process is first. Throws CompileError or std::system_error.
  [[nodiscard]] Entry build(const Source& source) const;

 private:
  Compiler compiler_;
  fs::path root_;
  fs::path folder_;
  std::exception_ptr no_folder_;
};

}  // namespace ck::inline v1::runtime
