! ckgemm from Fortran 2008: C = alpha * transpose(A) * B + beta * C in double precision.
!
!   gfortran gemm_from_fortran.f90 $(pkg-config --libs ckgemm) -o gemm_from_fortran

! The functions of <ckgemm.h> that this program calls. A device address is a c_ptr.
module ckgemm
  use, intrinsic :: iso_c_binding
  implicit none

  interface
    integer(c_int) function ckgemm_dgemm(transa, transb, m, n, k, alpha, a, lda, b, ldb, beta, &
                                         c, ldc, stream) bind(c)
      import
      character(kind=c_char), value :: transa, transb
      integer(c_int64_t), value :: m, n, k, lda, ldb, ldc
      real(c_double), value :: alpha, beta
      type(c_ptr), value :: a, b, c, stream
    end function

    integer(c_int) function ckgemm_malloc(memory, bytes) bind(c)
      import
      type(c_ptr), intent(out) :: memory
      integer(c_size_t), value :: bytes
    end function

    integer(c_int) function ckgemm_free(memory) bind(c)
      import
      type(c_ptr), value :: memory
    end function

    integer(c_int) function ckgemm_copy(to, from, bytes) bind(c)
      import
      type(c_ptr), value :: to, from
      integer(c_size_t), value :: bytes
    end function

    type(c_ptr) function ckgemm_last_error() bind(c)
      import
    end function

    integer(c_size_t) function strlen(text) bind(c)
      import
      type(c_ptr), value :: text
    end function
  end interface

contains

  ! Stops the program with ckgemm's message if a call has failed.
  subroutine check(status)
    use, intrinsic :: iso_fortran_env, only: error_unit
    integer(c_int), intent(in) :: status
    character(kind=c_char), pointer :: message(:)

    if (status == 0) return
    call c_f_pointer(ckgemm_last_error(), message, [strlen(ckgemm_last_error())])
    write (error_unit, '(*(a))') 'ckgemm: ', message
    stop 1
  end subroutine

end module

program gemm_from_fortran
  use ckgemm
  implicit none

  integer(c_int64_t), parameter :: m = 48, n = 40, k = 32
  real(c_double), parameter :: alpha = 2, beta = -1
  real(c_double), target :: a(k, m), b(k, n), c(m, n)
  real(c_double) :: expected(m, n)
  type(c_ptr) :: device_a, device_b, device_c
  integer :: errors

  call random_number(a)
  call random_number(b)
  call random_number(c)
  expected = alpha * matmul(transpose(a), b) + beta * c

  device_a = copy_to_device(c_loc(a), c_sizeof(a))
  device_b = copy_to_device(c_loc(b), c_sizeof(b))
  device_c = copy_to_device(c_loc(c), c_sizeof(c))
  call check(ckgemm_dgemm('T', 'N', m, n, k, alpha, device_a, k, device_b, k, beta, device_c, m, &
                          c_null_ptr))
  call check(ckgemm_copy(c_loc(c), device_c, c_sizeof(c))) ! This waits for the product.
  call check(ckgemm_free(device_a))
  call check(ckgemm_free(device_b))
  call check(ckgemm_free(device_c))

  ! Written this way round, the comparison counts a NaN as wrong.
  errors = count(.not. abs(c - expected) < 1e-12_c_double)
  print '(i0, " of ", i0, " values are wrong")', errors, size(c)
  if (errors /= 0) stop 1

contains

  type(c_ptr) function copy_to_device(host, bytes) result(device)
    type(c_ptr), intent(in) :: host
    integer(c_size_t), intent(in) :: bytes

    call check(ckgemm_malloc(device, bytes))
    call check(ckgemm_copy(device, host, bytes))
  end function

end program
