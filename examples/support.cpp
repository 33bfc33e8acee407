#include <algorithm>
#include <charconv>
#include <cmath>
#include <new>
#include <random>
#include <string_view>

#include "host_problem.hpp"

namespace example {
namespace {

using ck::emulator::Window;
using std::int64_t;
using std::to_string;

// Arguments

int64_t integer(const std::string& name, std::string_view word,
                int64_t low = std::numeric_limits<int64_t>::min(),
                int64_t high = std::numeric_limits<int64_t>::max()) {
  const std::string is = "gemm: " + name + " is ", quoted = '"' + std::string(word) + '"';
  int64_t value = 0;
  const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), value);
  if (error == std::errc::result_out_of_range)
    quit(exit_usage, is + quoted + ", which is out of range");
  if (error != std::errc{} || end != word.data() + word.size()) {
    quit(exit_usage, is + quoted + ", but must be an integer");
  }
  if (value < low)
    quit(exit_usage, is + to_string(value) + ", but must be at least " + to_string(low));
  if (value > high)
    quit(exit_usage, is + to_string(value) + ", but must be at most " + to_string(high));
  return value;
}

// How a matrix lies in memory: `lines` rows or columns of `length` elements, `ld` apart.
struct Storage {
  int64_t lines, length, ld;

  [[nodiscard]] int64_t span() const { return lines * length == 0 ? 0 : (lines - 1) * ld + length; }
};

// A negative stride means packed. Zero repeats one line, which only an input may do.
Storage storage(const std::string& name, std::string_view stride, int64_t lines, int64_t length) {
  const int64_t widest = (int64_t{1} << 56) / std::max<int64_t>(lines, 1);
  const int64_t ld = integer(name, stride, std::numeric_limits<int64_t>::min(), widest);
  if (ld >= 0 && ld < length && (ld != 0 || name == "StrideC")) {
    quit(exit_usage, "gemm: " + name + " is " + to_string(ld) + ", but must be at least " +
                         to_string(length) + ", or -1 for packed");
  }
  return {lines, length, ld < 0 ? length : ld};
}

// Inputs

struct Values {
  float low, high;
  bool whole = true;
};

// For A and for B.
std::pair<Values, Values> values_for(int64_t init, Element element, int64_t k) {
  constexpr Values ones{1, 1}, integers{-5, 5};
  if (init == 0) return {ones, ones};
  if (init == 1) return {integers, integers};
  if (init == 3) return {ones, integers};
  if (init == 4) return {integers, ones};
  if (init == 5) return {{-2, 2}, {-2, 2}};
  float reach = init == 2 ? 1 : 0.1F;
  if (element.is_integer) {
    // A saturated result would hide its errors, so these integers give results of about 100.
    reach = std::floor(std::sqrt(300 / std::sqrt(static_cast<float>(k + 1))));
    reach = std::max(reach, 1.0F);
  }
  const Values values{-reach, reach, element.is_integer};
  return {values, values};
}

Bytes random_matrix(const Storage& storage, Element element, Values values, unsigned seed) {
  std::mt19937 engine(seed);
  std::uniform_real_distribution<float> real(values.low, values.high);
  std::uniform_int_distribution whole(static_cast<int>(values.low), static_cast<int>(values.high));
  Bytes matrix(storage.span() * element.size);
  for (std::size_t at = 0; at < matrix.size(); at += element.size) {
    const float value = values.whole ? static_cast<float>(whole(engine)) : real(engine);
    // gfx90a would flush a subnormal fp16 input to zero.
    element.store(&matrix[at], std::abs(value) < 0x1p-14F ? 0 : value);
  }
  return matrix;
}

// What C holds before the call. For real types that is a NaN, which no right result is.
std::byte unwritten(Element element) {
  return element.is_integer ? std::byte{0xa5} : std::byte{0xff};
}

// How much to run, and to check

// The multiply-adds that one core does in a second or two.
constexpr double affordable = 1 << 30;

double product(int64_t x, int64_t y) { return static_cast<double>(x) * static_cast<double>(y); }

// The corners of C, which hold each kind of partial tile, and its middle. None for a small problem.
std::vector<Window> choose_windows(int64_t m, int64_t n, int64_t k) {
  if (product(m * n, std::max<int64_t>(k, 64)) <= affordable) return {};
  constexpr int64_t rows = 256, cols = 128;  // Whole tiles, so that few workgroups run for each.
  const int64_t bottom = (m - 1) / rows, right = (n - 1) / cols;
  const int64_t places[][2] = {
      {0, 0}, {0, right}, {bottom / 2, right / 2}, {bottom, 0}, {bottom, right}};
  std::vector<Window> windows;
  for (const auto& [i, j] : places) {
    const Window next{i * rows, j * cols, std::min(rows, m - i * rows),
                      std::min(cols, n - j * cols)};
    const auto same = [&](const Window& w) { return w.row == next.row && w.col == next.col; };
    if (std::none_of(windows.begin(), windows.end(), same)) windows.push_back(next);
  }
  if (std::ssize(windows) == (bottom + 1) * (right + 1)) windows.clear();  // They cover all of C.
  return windows;
}

// One element is recomputed in each square of this side, which is never larger than a tile.
int64_t choose_spacing(const std::vector<Window>& windows, int64_t k) {
  for (int64_t side = 1;; side *= 2) {
    int64_t squares = 0;
    for (const Window& w : windows)
      squares += (w.rows + side - 1) / side * ((w.cols + side - 1) / side);
    if (product(squares, k) <= affordable || side == 32) return side;
  }
}

// The check

// `count` rows of A or columns of B, from `first` on, with K contiguous.
std::vector<float> unpack(const Bytes& matrix, Element element, int64_t ld, bool k_is_contiguous,
                          int64_t first, int64_t count, int64_t k) {
  std::vector<float> lines(count * k);
  for (int64_t line = 0; line < count; ++line) {
    for (int64_t i = 0; i < k; ++i) {
      const int64_t at = k_is_contiguous ? (first + line) * ld + i : i * ld + first + line;
      lines[line * k + i] = element.load(&matrix[at * element.size]);
    }
  }
  return lines;
}

// What a right element of C may be: the dot product, give or take the accumulator's rounding
// errors, rounded to the output's type.
struct Expected {
  float low, value, high;
};

Expected expected(const float* a, const float* b, int64_t k, Element element) {
  double sum = 0, magnitude = 0;
  for (int64_t i = 0; i < k; ++i) {
    const double term = static_cast<double>(a[i]) * b[i];
    sum += term;
    magnitude += std::abs(term);
  }
  // With these inputs, K rounding errors mostly cancel, so they grow as its square root.
  const double slack = element.is_integer ? 0 : 0x1p-20 * std::sqrt(k) * magnitude;
  const auto rounded = [&](double value) {
    std::byte stored[sizeof(double)];
    element.store(stored, static_cast<float>(value));
    return element.load(stored);
  };
  return {rounded(sum - slack), rounded(sum), rounded(sum + slack)};
}

// Counts the wrong elements, and prints the first few.
struct Tally {
  int64_t checked = 0, wrong = 0;
  double largest_error = 0;

  void add(int64_t index, float found, Expected right) {
    ++checked;
    if (right.low <= found && found <= right.high) return;
    const double error = std::isnan(found) ? INFINITY : std::abs(found - right.value);
    largest_error = std::max(largest_error, error);
    if (++wrong > 4) return;
    std::fprintf(stderr, "Error: Incorrect results! out[%s] != ref[%s]: %.9g != %.9g\n",
                 to_string(index).c_str(), to_string(index).c_str(), found, right.value);
  }
};

void print_tensor(const char* name, int64_t rows, int64_t cols, int64_t ld, bool row_major) {
  const std::string strides = row_major ? to_string(ld) + ", 1" : "1, " + to_string(ld);
  print("%s: dim 2, lengths {%s, %s}, strides {%s}\n", name, to_string(rows).c_str(),
        to_string(cols).c_str(), strides.c_str());
}

}  // namespace

DeviceCopy copy_to_device(const Bytes& host) {
  void* device = nullptr;
  check(hipMalloc(&device, host.size()));
  check(hipMemcpy(device, host.data(), host.size(), hipMemcpyHostToDevice));
  return {device, [](void* memory) { check(hipFree(memory)); }};
}

HostProblem::HostProblem(int argc, char** argv, Element element, bool row_major_a, bool row_major_b)
    : a_is_row_major(row_major_a), b_is_row_major(row_major_b), element_(element) {
  if (argc != 1 && argc != 4 && argc != 10) {
    quit(exit_usage, "usage: " + std::string(argv[0]) +
                         " [verify init time [M N K StrideA StrideB StrideC]]\n"
                         "  verify   0 no, 1 yes\n"
                         "  init     0 ones, 1 integers, 2 reals\n"
                         "  time     0 no, 1 yes, or the number of timed runs\n"
                         "  strides  in elements; -1 is packed\n"
                         "The defaults are 1 2 0 3840 4096 4096 -1 -1 -1.");
  }
  std::string_view words[] = {"1", "2", "0", "3840", "4096", "4096", "-1", "-1", "-1"};
  std::copy(argv + 1, argv + argc, words);
  constexpr int64_t largest = (int64_t{1} << 31) - 65536;  // That ck::gemm takes.
  verify_ = integer("verify", words[0]) != 0;
  const int64_t init = integer("init", words[1]);
  runs_ = static_cast<int>(integer("time", words[2], 0, 1'000'000));
  m = integer("M", words[3], 0, largest);
  n = integer("N", words[4], 0, largest);
  k = integer("K", words[5], 0, largest);
  const Storage of_a = storage("StrideA", words[6], row_major_a ? m : k, row_major_a ? k : m);
  const Storage of_b = storage("StrideB", words[7], row_major_b ? k : n, row_major_b ? n : k);
  const Storage of_c = storage("StrideC", words[8], m, n);
  lda = of_a.ld;
  ldb = of_b.ld;
  ldc = of_c.ld;

  std::size_t free = 0, total = 0;
  check(hipMemGetInfo(&free, &total));
  // One copy is for the host and one for the device. A third is timed, or unpacked for the check.
  double copy = 0;
  for (const Storage& one : {of_a, of_b, of_c}) copy += product(one.span(), element.size);
  const double unpacked = verify_ ? product(m + n, k) * sizeof(float) : 0;
  if (2 * copy + std::max(copy, unpacked) > static_cast<double>(free)) {
    quit(exit_usage, "the problem is too large for this device's memory");
  }
  std::set_new_handler([] { quit(exit_usage, "the problem is too large for the host's memory"); });

  const auto [values_a, values_b] = values_for(init, element, k);
  a = random_matrix(of_a, element, values_a, 1);
  b = random_matrix(of_b, element, values_b, 2);
  c.assign(of_c.span() * element.size, unwritten(element));
  if (ck::emulator::active) windows_ = choose_windows(m, n, k);
  ck::emulator::run_only(windows_);

  print_tensor("a_m_k", m, k, lda, row_major_a);
  print_tensor("b_k_n", k, n, ldb, row_major_b);
  print_tensor("c_m_n", m, n, ldc, true);
}

// The mean time of one call. In the emulator, it is scaled up to all of the call's workgroups.
double HostProblem::milliseconds(const Launch& launch) const {
  const int warm_ups = ck::emulator::active ? 0 : 5;
  const int runs = ck::emulator::active ? 1 : runs_ == 1 ? 50 : runs_;
  if (!ck::emulator::active) {
    print(
        "Timing the mean of %d calls in a row, after %d to warm up. They share their matrices, "
        "which may stay in the caches.\n",
        runs, warm_ups);
  }
  const DeviceCopy pa = copy_to_device(a), pb = copy_to_device(b), pc = copy_to_device(c);
  const auto repeat = [&](int times) {
    for (int i = 0; i < times; ++i) check(launch(pa.get(), pb.get(), pc.get(), nullptr));
  };
  hipEvent_t start = nullptr, stop = nullptr;
  check(hipEventCreate(&start));
  check(hipEventCreate(&stop));
  repeat(warm_ups);
  check(hipEventRecord(start, nullptr));
  repeat(runs);
  check(hipEventRecord(stop, nullptr));
  check(hipEventSynchronize(stop));
  float elapsed = 0;
  check(hipEventElapsedTime(&elapsed, start, stop));
  check(hipEventDestroy(start));
  check(hipEventDestroy(stop));
  return static_cast<double>(elapsed) / runs / ck::emulator::fraction_run();
}

bool HostProblem::verify() const {
  const std::vector<Window> windows = windows_.empty() ? std::vector{Window{0, 0, m, n}} : windows_;
  const int64_t side = choose_spacing(windows, k);
  std::minstd_rand engine;  // NOLINT(*-msc32-c,*-msc51-cpp,*-seed): the same on every run.
  const auto any_below = [&](int64_t end) {
    return static_cast<int64_t>(engine()) % std::min(side, end);
  };
  Tally tally;
  for (const Window& w : windows) {
    const std::vector<float> rows = unpack(a, element_, lda, a_is_row_major, w.row, w.rows, k);
    const std::vector<float> cols = unpack(b, element_, ldb, !b_is_row_major, w.col, w.cols, k);
    for (int64_t top = 0; top < w.rows; top += side) {
      for (int64_t left = 0; left < w.cols; left += side) {
        const int64_t i = top + any_below(w.rows - top), j = left + any_below(w.cols - left);
        const int64_t at = (w.row + i) * ldc + w.col + j;
        tally.add(at, element_.load(&c[at * element_.size]),
                  expected(rows.data() + i * k, cols.data() + j * k, k, element_));
      }
    }
  }
  if (tally.wrong != 0) {
    std::fprintf(stderr, "max err: %g, number of errors: %s, %g%% wrong values\n",
                 tally.largest_error, to_string(tally.wrong).c_str(),
                 product(100, tally.wrong) / static_cast<double>(tally.checked));
    return false;
  }

  for (int64_t row = 0; row + 1 < m && n != 0; ++row) {
    for (int64_t at = (row * ldc + n) * element_.size; at < (row + 1) * ldc * element_.size; ++at) {
      if (c[at] == unwritten(element_)) continue;
      std::fprintf(stderr, "Error: out[%s] was written, but lies in a stride gap\n",
                   to_string(at / element_.size).c_str());
      return false;
    }
  }

  print("The result is right.\n");
  if (tally.checked == m * n) return true;
  print("Sampled: %.3g%% of the output checked", product(100, tally.checked) / product(m, n));
  if (side > 1) {
    print(", one element in each %s x %s square%s", to_string(side).c_str(),
          to_string(side).c_str(), windows_.empty() ? "" : " of the windows");
  }
  print("\n");
  return true;
}

int HostProblem::time_and_check(const std::string& kernel_name, const Launch& launch) const {
  if (ck::emulator::active) {
    int index = 0;
    hipDeviceProp_t device{};
    check(hipGetDevice(&index));
    check(hipGetDeviceProperties(&device, index));
    const std::string windows =
        to_string(windows_.size()) + " windows of the output, each over the whole of K";
    print("Running on %s: %s. A time is the host's, from one run%s.\n", device.name,
          windows_.empty() ? "all of the output" : windows.c_str(),
          windows_.empty() ? "" : ", scaled up to all workgroups");
  }

  const double ms = runs_ == 0 || c.empty() ? 0 : milliseconds(launch);
  const auto per_ms = [ms](double amount) { return ms > 0 ? amount / ms : 0; };
  const double elements = product(m, k) + product(k, n) + product(m, n);
  print("Perf: %g ms, %g TFlops, %g GB/s, %s", ms, per_ms(2 * product(m * n, k)) / 1e9,
        per_ms(elements * static_cast<double>(element_.size)) / 1e6, kernel_name.c_str());
  if (const double fraction = ck::emulator::fraction_run(); fraction < 1) {
    print(" (emulated, %.2g%% of workgroups)\n", 100 * fraction);
  } else {
    print("%s\n", ck::emulator::active ? " (emulated)" : "");
  }

  if (!verify_) return 0;
  print("Running verification on CPU.\n");
  return verify() ? 0 : exit_failed;
}

}  // namespace example
