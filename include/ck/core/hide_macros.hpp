// System headers define macros whose names are words in ours. Each header that users include hides
// them with this file, and ends with restore_macros.hpp. Neither has an include guard.

// <complex.h>
#pragma push_macro("I")
#undef I
#pragma push_macro("complex")
#undef complex

// X11's headers
#pragma push_macro("Cursor")
#undef Cursor
#pragma push_macro("Region")
#undef Region
#pragma push_macro("Status")
#undef Status
#pragma push_macro("index")
#undef index

// <curses.h> and <term.h>
#pragma push_macro("box")
#undef box
#pragma push_macro("clear")
#undef clear
#pragma push_macro("columns")
#undef columns
#pragma push_macro("erase")
#undef erase
#pragma push_macro("lines")
#undef lines
#pragma push_macro("move")
#undef move

// <f2c.h>
#pragma push_macro("abs")
#undef abs
#pragma push_macro("max")
#undef max
#pragma push_macro("min")
#undef min

// Linux's, RPC's and Qt's headers
#pragma push_macro("bytes")
#undef bytes
#pragma push_macro("direct")
#undef direct
#pragma push_macro("opaque")
#undef opaque
#pragma push_macro("slots")
#undef slots

// Programs that fix their sizes
#pragma push_macro("K")
#undef K
#pragma push_macro("M")
#undef M
#pragma push_macro("N")
#undef N
