"""The schoolbook product of complex numbers, for kernels alone.

numba follows Python in recovering infinities from a product that is NaN. No point is infinite, and those branches
would be most of the code in a loop over points.
"""

import operator
from typing import Any

from numba import types
from numba.extending import lower_builtin
lazy from numba.cpython.numbers import complex_mul_impl

from tracker.compute.linking import is_compiling_kernel


@lower_builtin(operator.mul, types.complex128, types.complex128)
@lower_builtin(operator.imul, types.complex128, types.complex128)
def _product(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    if not is_compiling_kernel(context.codegen()):
        return complex_mul_impl(context, builder, signature, arguments)
    (a, b), (c, d) = ([builder.extract_value(each, part) for part in (0, 1)] for each in arguments)
    real = builder.fsub(builder.fmul(a, c), builder.fmul(b, d))
    imaginary = builder.fadd(builder.fmul(a, d), builder.fmul(b, c))
    return builder.insert_value(builder.insert_value(arguments[0], real, 0), imaginary, 1)
