# Runs at every build, and rewrites `output` only if the commit or the compiler has changed.
set(commit "")
# Without this test, a copy inside another project's checkout would take that project's commit.
if(git AND EXISTS ${source}/.git)
  execute_process(COMMAND ${git} -C ${source} describe --always --dirty --abbrev=12 --exclude=*
                  OUTPUT_VARIABLE commit OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
endif()
if(commit STREQUAL "")
  set(commit unknown)
endif()
file(CONFIGURE OUTPUT ${output} @ONLY CONTENT [[
namespace profiler {
extern const char* const build_version = "@version@";
extern const char* const build_commit = "@commit@";
extern const char* const build_compiler = "@compiler@";
}
]])
