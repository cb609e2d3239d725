"""Small symmetric systems, solved inside kernels."""

import numpy as np

from gpcore.runtime.jit import inner_kernel


@inner_kernel
def solve_symmetric(matrix: np.ndarray, vector: np.ndarray, solution: np.ndarray, size: int) -> float:
    """Solve by Cholesky's method, and return vector . solution. A redundant unknown is left at 0.

    It reads the upper triangle, and writes its factor on and below the diagonal.
    """
    product = 0.0
    for i in range(size):
        for j in range(i + 1):
            total = matrix[j, i]
            for k in range(j):
                total -= matrix[i, k] * matrix[j, k]
            # The diagonal holds reciprocals.
            matrix[i, j] = total * matrix[j, j] if j < i else 1 / np.sqrt(total) if total > 0 else 0.0
        total = vector[i]
        for k in range(i):
            total -= matrix[i, k] * solution[k]
        solution[i] = total * matrix[i, i]
        product += solution[i] * solution[i]
    for i in range(size - 1, -1, -1):
        for k in range(i + 1, size):
            solution[i] -= matrix[k, i] * solution[k]
        solution[i] *= matrix[i, i]
    return product
