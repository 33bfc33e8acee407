#!/usr/bin/env bash
# Runs the installed ckProfiler in $1 as on a machine that has no compiler, in the current folder.
set -euo pipefail
profiler=$1
export CK_CACHE=$PWD/empty CK_COMPILER=absent

fail() {
  printf '%s\n' "$@" >&2
  exit 1
}

# each_type "TYPES" OPERATION ARGUMENT...: verifies it for those type codes, in all layouts.
each_type() {
  local type layout
  for type in $1; do
    for layout in 0 1 2 3; do
      "$profiler" "$2" "$type" "$layout" 1 1 0 0 "${@:3}" >log 2>&1 ||
        fail "$2 $type $layout failed:" "$(<log)"
    done
  done
}

packed=(24 40 48 -1 -1 -1)
each_type "0 1 2 3 4" gemm "${packed[@]}"
each_type "4 5 6" gemm_splitk "${packed[@]}" 2
each_type "4 5 7" gemm_universal "${packed[@]}" 1
each_type "1 4 5" grouped_gemm 24,5 40,16 48,32 -1,-1 -1,-1 -1,-1
each_type 2 expert_gemm 20,0,7 40 48
each_type "1 3" gemm_bilinear "${packed[@]}" -1 2 3
each_type 1 gemm_fastgelu "${packed[@]}"
each_type "0 1" gemm_add_relu "${packed[@]}" -1
each_type "1 4 5" gemm_add_fastgelu "${packed[@]}" -1
each_type 1 gemm_add_add_fastgelu "${packed[@]}" -1 -1
each_type 1 gemm_add_multiply "${packed[@]}" -1 -1
each_type 7 gemm_multiply_multiply "${packed[@]}" -1 -1

cat >formulas.csv <<END
M,N,K,type,out_type,layout,beta,bias,bias_type,activation,scaleAB
24,40,48,bf16,f16,CCC,0.5,yes,f32,silu,2
24,40,48,int8,int8,RRR,0,yes,f16,relu,1
24,40,48,int8,bf16,CRR,2,no,,,
24,40,48,fp8,fp8,RCC,0,no,,,
24,40,48,fp8,f16,RRR,1,no,,,
END
"$profiler" sweep formulas.csv >log 2>&1 || fail "$(<log)"
grep -q "interpreted kernel stands in" log || fail "It did not say what stood in:" "$(<log)"

# A stand-in's run is marked, and can be resumed.
"$profiler" sweep formulas.csv --db runs.db --json 2>/dev/null >log
grep -q _interpreted log || fail "A stand-in has the name of a program's kernel:" "$(<log)"
"$profiler" sweep formulas.csv --db runs.db --resume >log 2>&1
(($(grep -c 'stored: verified' log) == 5)) || fail "It did not resume:" "$(<log)"
status=0
"$profiler" gemm_add_multiply 1 1 1 1 0 0 "${packed[@]}" -1 -1 --instance xdl_f16_64x64x64_w2x2_s2_p2 \
  >log 2>&1 || status=$?
((status == 2)) || fail "An instance that the stand-in lacks gave the status $status:" "$(<log)"

"$profiler" selftest --count 50 >log 2>&1 || fail "$(<log)"

# What is missing gets an error, and the command in that error cures it.
printf 'M,N,K,type,bias\n24,40,48,f64,yes\n24,40,48,f64,no\n' >missing.csv
status=0
"$profiler" sweep missing.csv >log 2>&1 || status=$?
((status == 2)) || fail "A missing kernel gave the status $status:" "$(<log)"
grep -q verified log || fail "The other row did not run:" "$(<log)"
CK_COMPILER='' "$profiler" compile --kernels "$(grep -oPm1 -e '--kernels \K\S+' log)" --cache filled
mv filled empty/copied
CK_CACHE=$PWD/empty/copied "$profiler" sweep missing.csv >log 2>&1 || fail "$(<log)"
