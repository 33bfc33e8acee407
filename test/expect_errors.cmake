# Compiles SOURCE for the emulator. Each "// error: text" comment in it must give one error that
# holds the text, and there must be no other errors.
execute_process(
  COMMAND ${COMPILER} -std=c++${STANDARD} -fsyntax-only -I${INCLUDE} -I${INCLUDE}/ck/arch/emu/shim
          -idirafter ${BOOST} -x c++ ${SOURCE}
  ERROR_VARIABLE output)
string(REPLACE ";" "," output "${output}")
string(REGEX MATCHALL "[0-9]: (fatal )?error: [^\n]*" errors "${output}")

file(STRINGS ${SOURCE} comments REGEX "// error: ")
foreach(comment IN LISTS comments)
  string(REGEX REPLACE ".*// error: " "" sentence "${comment}")
  string(FIND "${errors}" "${sentence}" found)
  if(found EQUAL -1)
    message(FATAL_ERROR "No error says '${sentence}':\n${output}")
  endif()
endforeach()

list(LENGTH comments expected)
list(LENGTH errors given)
if(NOT given EQUAL expected)
  message(FATAL_ERROR "${given} errors instead of ${expected}:\n${output}")
endif()
