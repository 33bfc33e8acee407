// Must compile: our headers after those that define short macros, which must still be there.
#include <complex.h>
#include <linux/keyboard.h>
#include <sys/dir.h>
#include <sys/param.h>
#include <sys/sysmacros.h>
#include <termios.h>

// As in headers that may not be installed: X11's, ncurses's, f2c's and Qt's.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define Status int
#define Region int
#define None 0L
#define index(text, letter) strchr(text, letter)
#define lines cur_term->Numbers[2]
#define columns cur_term->Numbers[0]
#define move(y, x) wmove(stdscr, y, x)
#define min(a, b) ((a) <= (b) ? (a) : (b))
#define max(a, b) ((a) >= (b) ? (a) : (b))
#define slots
#define N 64
// NOLINTEND(bugprone-macro-parentheses)

#include <ck/block.hpp>
#include <ck/emulator.hpp>
#include <ck/experts.hpp>
#include <ck/gemm.hpp>
#include <ck/permute.hpp>
#include <ck/quantize.hpp>
#include <ck/tuning.hpp>

#if !defined(direct) || !defined(K) || !defined(Status) || !defined(slots) || N != 64
#error "a macro of the program's was not brought back"
#endif

bool multiply(float* a, float* b, float* c) {
  constexpr ck::GemmConfig config{.tile = {64, 64, 16}, .waves = {2, 2}};
  return ck::gemm<config>(ck::row_major(a, N, N), ck::col_major(b, N, N), ck::row_major(c, N, N)) &&
         ck::permute(a, b, {N}, {1}, {1});
}
