// BLAS's four GEMMs on host memory, by the C API. netlib.sh preloads this into netlib's test
// programs, where it takes the place of the system's BLAS.
#include <ckgemm.h>

#include <complex>
#include <cstdio>
#include <cstdlib>
#include <string_view>

// The test programs define this, to see which argument a call has refused.
extern "C" void xerbla_(const char* routine, const int* argument, std::size_t routine_length);

namespace {

// The script compares this with the number of calls that the program says it has checked.
struct Tally {
  int products = 0;

  ~Tally() { std::fprintf(stderr, "ckgemm made %d products\n", products); }
} tally;

// With this variable, each product lacks its last term, and so the programs must fail.
const bool is_spoiled = std::getenv("CK_SPOIL_GEMM") != nullptr;  // NOLINT(concurrency-mt-unsafe)

void require(ckgemm_status status) {
  if (status == CKGEMM_SUCCESS) return;
  std::fprintf(stderr, "%s\n", ckgemm_last_error());
  std::_Exit(1);
}

// A column-major matrix's copy on the device. Inputs are copied back too, as the programs check
// that those stay as they were.
template <class T>
class OnDevice {
 public:
  OnDevice(T* host, int rows, int cols, int ld) : host_(host) {
    if (rows <= 0 || cols <= 0 || ld < rows) return;
    bytes_ = ((cols - std::size_t{1}) * ld + rows) * sizeof(T);
    require(ckgemm_malloc(&data_, bytes_));
    require(ckgemm_copy(data_, host_, bytes_));
  }
  OnDevice(const OnDevice&) = delete;
  OnDevice& operator=(const OnDevice&) = delete;
  ~OnDevice() {
    require(ckgemm_copy(host_, data_, bytes_));
    require(ckgemm_free(data_));
  }

  [[nodiscard]] T* data() const { return static_cast<T*>(data_); }

 private:
  T* host_;
  void* data_ = nullptr;
  std::size_t bytes_ = 0;
};

// The place, from 1, of the argument whose name begins the last error; 0 if there is none.
int refused_argument() {
  constexpr std::string_view names[] = {"transa", "transb", "m",   "n",    "k", "alpha", "a",
                                        "lda",    "b",      "ldb", "beta", "c", "ldc"};
  const std::string_view message = ckgemm_last_error();
  for (int i = 0; i < std::ssize(names); ++i) {
    if (message.substr(0, message.find(" is ")) == names[i]) return i + 1;
  }
  return 0;
}

template <class T>
auto factor(const T* number) {
  if constexpr (std::is_floating_point_v<T>) {
    return *number;
  } else {
    return number;
  }
}

template <class T, class Gemm>
void gemm_on_host(std::string_view routine, Gemm gemm, char transa, char transb, int m, int n,
                  int k, const T* alpha, T* a, int lda, T* b, int ldb, const T* beta, T* c,
                  int ldc) {
  const bool turns_a = transa != 'N' && transa != 'n', turns_b = transb != 'N' && transb != 'n';
  const OnDevice<T> its_a(a, turns_a ? k : m, turns_a ? m : k, lda);
  const OnDevice<T> its_b(b, turns_b ? n : k, turns_b ? k : n, ldb);
  const OnDevice<T> its_c(c, m, n, ldc);
  const ckgemm_status status =
      gemm(transa, transb, m, n, is_spoiled && k > 2 ? k - 1 : k, factor(alpha), its_a.data(), lda,
           its_b.data(), ldb, factor(beta), its_c.data(), ldc, nullptr);
  const int argument = status == CKGEMM_INVALID_ARGUMENT ? refused_argument() : 0;
  if (argument != 0) return xerbla_(routine.data(), &argument, routine.size());
  require(status);
  ++tally.products;
}

}  // namespace

// NOLINTBEGIN(bugprone-macro-parentheses)
#define CK_FORTRAN_GEMM(name, routine, T)                                                       \
  extern "C" void name##_(const char* transa, const char* transb, const int* m, const int* n,   \
                          const int* k, const T* alpha, T* a, const int* lda, T* b,             \
                          const int* ldb, const T* beta, T* c, const int* ldc) {                \
    gemm_on_host(routine, ckgemm_##name, *transa, *transb, *m, *n, *k, alpha, a, *lda, b, *ldb, \
                 beta, c, *ldc);                                                                \
  }
// NOLINTEND(bugprone-macro-parentheses)

CK_FORTRAN_GEMM(sgemm, "SGEMM ", float)
CK_FORTRAN_GEMM(dgemm, "DGEMM ", double)
CK_FORTRAN_GEMM(cgemm, "CGEMM ", std::complex<float>)
CK_FORTRAN_GEMM(zgemm, "ZGEMM ", std::complex<double>)
