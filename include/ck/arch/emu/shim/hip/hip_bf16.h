#include "ck/arch/number_shim.hpp"
