"""Transcendental functions on lanes: within 4 ulp of NumPy, with the same NaNs and infinities."""

import math
from collections.abc import Callable
from fractions import Fraction
from math import comb, factorial, inf, nan, pi
from typing import Any

import numpy as np

from gpcore.programs.angles import half_pi, reduce_huge_angle
from gpcore.programs.lanes import Lanes, copysign, exact_product, exact_sum, fma, multiply_add, rarely, where
from gpcore.programs.polynomials import series

_LN2 = Fraction("0.693147180559945309417232121458176568075500134360255254120680009")
_MANTISSA_BITS = {32: 23, 64: 52}
_EXPONENT_BIAS = {32: 127, 64: 1023}
# Three floats of pi/2 reduce an angle accurately up to here.
_LARGEST_ANGLE = {32: 2.0**17, 64: 2.0**43}


def _parts(number: Fraction, like: Lanes, count: int) -> list[float]:
    """Split a positive number into floats, all positive so that subtracting them keeps -0.0."""
    parts = []
    for _ in range(count):
        unit = Fraction(2) ** (math.frexp(number)[1] - _MANTISSA_BITS[like.bits] - 1)
        whole, number = divmod(number, unit)
        parts.append(float(whole * unit))
    return parts


def _rounder(like: Lanes) -> float:
    """Adding this rounds a float to an integer, and leaves the integer in its lowest bits."""
    return 1.5 * 2.0 ** _MANTISSA_BITS[like.bits]


def _reduce(x: Lanes, period: Fraction, parts: int) -> tuple[Lanes, Lanes]:
    """Return r, and k in the low bits of an integer, where x = k*period + r."""
    rounded = multiply_add(x, float(1 / period), _rounder(x))
    k = rounded - _rounder(x)
    for part in _parts(period, x, parts):
        x = fma(k, -part, x)
    return x, rounded.view()


def _sine_and_cosine(r: Lanes) -> tuple[Lanes, Lanes]:
    z, domain = r * r, (0, 0.63)
    sine = series(z, lambda k: -((-1) ** k) / factorial(2 * k + 3), domain, (2, 5))
    cosine = series(z, lambda k: -((-1) ** k) / factorial(2 * k + 2), domain, (3, 6))
    return copysign(multiply_add(r * z, sine, r), r), multiply_add(z, cosine, 1)


def _sine(r: Lanes, quarters: Lanes) -> Lanes:
    """Return the sine of r plus a number of quarter turns."""
    sine, cosine = _sine_and_cosine(r)
    sign = (quarters & 2) << (r.bits - 2)
    return (where((quarters & 1) == 0, sine, cosine).view() ^ sign).view()


def _tangent(r: Lanes, quarters: Lanes) -> Lanes:
    sine, cosine = _sine_and_cosine(r)
    even = (quarters & 1) == 0
    return where(even, sine, -cosine) / where(even, cosine, sine)


def _for_any_angle(function: Callable[[Lanes, Lanes], Lanes]) -> Callable[[Lanes], Lanes]:
    """Send large float32 angles through float64, and large float64 ones the long way."""

    def large(x: Lanes) -> Lanes:
        return apply(x.with_bits(64)).with_bits(32) if x.bits == 32 else function(*reduce_huge_angle(x))

    def apply(x: Lanes) -> Lanes:
        is_large = (abs(x) > _LARGEST_ANGLE[x.bits]) & (abs(x) < inf)
        return rarely(is_large, lambda: large(x), function(*_reduce(x, half_pi(), 3)))

    return apply


def _small_expm1_over_x(r: Lanes) -> Lanes:
    return multiply_add(r, series(r, lambda k: 1 / factorial(k + 2), (-0.347, 0.347), (4, 9)), 1)


def _power_of_two(k: Lanes) -> Lanes:
    return ((k + _EXPONENT_BIAS[k.bits]) << _MANTISSA_BITS[k.bits]).view()


def exp(x: Lanes, low_part: Lanes | None = None) -> Lanes:
    limit = 105 if x.bits == 32 else 750
    r, k = _reduce(where(x < -limit, -limit, where(x > limit, limit, x)), _LN2, 2)
    if low_part is not None:
        r = r + where(abs(x) < limit, low_part, 0)
    half = k >> 1  # two factors, so that overflow and subnormals round as they should
    return multiply_add(r, _small_expm1_over_x(r), 1) * _power_of_two(half) * _power_of_two(k - half)


def tanh(x: Lanes) -> Lanes:
    r, k = _reduce(where(abs(x) > 20, 40, 2 * abs(x)), _LN2, 2)
    scale = _power_of_two(k)
    expm1 = multiply_add(scale * r, _small_expm1_over_x(r), scale - 1)
    return copysign(expm1 / (expm1 + 2), x)


def _exponent_and_mantissa(x: Lanes) -> tuple[Lanes, Lanes]:
    """Return k and m, where x = m * 2**k and m lies between sqrt(1/2) and sqrt(2)."""
    shift = _MANTISSA_BITS[x.bits]
    subnormal = x < 2.0 ** (1 - _EXPONENT_BIAS[x.bits])
    bits = where(subnormal, x * 2.0**shift, x).view()
    k = (bits - x.like(math.sqrt(0.5)).view()) >> shift
    rounder = x.like(_rounder(x))
    exponent = (k + rounder.view()).view() - where(subnormal, rounder + shift, rounder)
    return exponent, (bits - (k << shift)).view()


def _with_log_edges(x: Lanes, usual: Lanes) -> Lanes:
    return where((x > 0) & (x < inf), usual, where(x == 0, -inf, where(x < 0, nan, x)))


def log(x: Lanes) -> Lanes:
    k, m = _exponent_and_mantissa(x)
    f = m - 1
    s = f / (m + 1)
    z = s * s
    # log(m) = 2*artanh(s), and 2*s = f - s*f keeps the exact f in the lead.
    rest = multiply_add(z, series(z, lambda k: 2 / (2 * k + 3), (0, 0.0295), (2, 6)), -f)
    return _with_log_edges(x, multiply_add(k, float(_LN2), multiply_add(s, rest, f)))


def _precise_log(x: Lanes) -> tuple[Lanes, Lanes]:
    """Return log(x) as a sum of two floats, since exp magnifies its error up to 700 times."""
    k, m = _exponent_and_mantissa(x)
    f = m - 1
    divisor, divisor_low = exact_sum(2, f)
    reciprocal = 1 / divisor
    s = f * reciprocal
    s_low = fma(-s, divisor_low, fma(-s, divisor, f)) * reciprocal
    z, z_low = exact_product(s, s)
    cube, cube_low = exact_product(z, s)
    two_thirds, two_thirds_low = _parts(Fraction(2, 3), x, 2)
    rest = multiply_add(z, series(z, lambda k: 2 / (2 * k + 5), (0, 0.0295), (7, 7)), two_thirds_low)
    factor, factor_low = exact_sum(two_thirds, rest)
    term, term_low = exact_product(cube, factor)
    term_low += cube * factor_low + (cube_low + z_low * s) * factor + 2 * s_low * (1 + z + z * z)
    log_m, log_m_low = exact_sum(2 * s, term)
    ln2, ln2_low = _parts(_LN2, x, 2)
    whole, whole_low = exact_product(k, ln2)
    high, low = exact_sum(whole, log_m)
    return _with_log_edges(x, high), low + (log_m_low + term_low + (whole_low + k * ln2_low))


def power(x: Lanes, y: Lanes) -> Lanes:
    if x.bits == 32:
        magnitude = exp(y.with_bits(64) * log(abs(x).with_bits(64))).with_bits(32)
    else:
        high, low = _precise_log(abs(x))
        product, product_low = exact_product(y, high)
        magnitude = exp(product, multiply_add(y, low, product_low))
    whole = np.floor(y) == y
    odd = whole & (np.floor(y * 0.5) != y * 0.5)
    result = where(odd, copysign(magnitude, x), magnitude)
    result = where((x < 0) & (x > -inf) & ~whole, nan, result)
    return where((y == 0) | (x == 1) | ((x == -1) & (abs(y) == inf)), 1, result)


def arctan(x: Lanes) -> Lanes:
    a = abs(x)
    far, middle = a > 1 + math.sqrt(2), a > 0.5
    t = where(far, -1, where(middle, a - 1, a)) / where(far, a, where(middle, a + 1, 1))
    z = t * t
    rest = series(z, lambda k: -((-1) ** k) / (2 * k + 3), (0, 0.25), (5, 12))
    offset = where(far, pi / 2, where(middle, x.like(pi / 4), 0))
    return copysign(offset + multiply_add(t * z, rest, t), x)


def arcsin(x: Lanes) -> Lanes:
    a = abs(x)
    far = a > 0.5
    z = where(far, (1 - a) * 0.5, a * a)
    t = where(far, np.sqrt(z), a)
    rest = series(z, lambda k: comb(2 * k + 2, k + 1) / 4 ** (k + 1) / (2 * k + 3), (0, 0.25), (5, 12))
    angle = multiply_add(t * z, rest, t)
    return copysign(where(far, multiply_add(angle, -2, pi / 2), angle), x)


TRANSCENDENTALS: dict[Callable[..., Any], Callable[..., Any]] = {
    np.sin: _for_any_angle(_sine),
    np.cos: _for_any_angle(lambda r, quarters: _sine(r, quarters + 1)),
    np.tan: lambda x: _for_any_angle(_tangent)(x.with_bits(64)).with_bits(x.bits),
    np.exp: exp,
    np.log: log,
    np.tanh: tanh,
    np.power: power,
    np.arctan: arctan,
    np.arcsin: arcsin,
}
