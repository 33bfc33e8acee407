// After an #error, a compiler would go on to print hundreds more. A missing file stops it at once.
#pragma once

#if __cplusplus <= 201703L
#include <ckgemm needs C++20, so compile with -std=c++20>
#endif
