"""Outputs and the adjoint gradient as JAX array code, scanned over the stages.

A state is a real and an imaginary array of shape (amplitudes, points). A stage's rotations
are one real matrix for each group of a few qubits. The backward scan uncomputes ψ beside the
adjoint state λ, so memory does not grow with depth.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from specsweep.engines.jax import device_bytes
from specsweep.engines.jax.stage_arrays import Form, Tables
from specsweep.engines.protocol import Simulator

_GROUP_QUBITS = 5
type Pair = tuple[Array, Array]


class Points(NamedTuple):
    x: Array
    phases: Pair | None  # (patterns, amplitudes, points)


def _einsum(subscripts: str, *operands: Any) -> Array:
    """GPUs would otherwise multiply float32 matrices with ten bits of precision."""
    return jnp.einsum(subscripts, *operands, precision=lax.Precision.HIGHEST)


def _times(a: Pair, b: Pair) -> Pair:
    return a[0] * b[0] - a[1] * b[1], a[0] * b[1] + a[1] * b[0]


def _over(a: Pair, b: Pair) -> Pair:
    """a times the conjugate of b."""
    return _times(a, (b[0], -b[1]))


def _rows(pair: Pair, index: Array) -> Pair:
    re, im = (
        part.at[index].get(mode="promise_in_bounds", wrap_negative_indices=False) for part in pair
    )
    return re, im


def _generators(qubits: int) -> Any:
    """−iY on each qubit of a group."""
    turn = np.array([[0, -1], [1, 0]])
    return np.array(
        [np.kron(np.kron(np.eye(2 ** (qubits - 1 - q)), turn), np.eye(2**q)) for q in range(qubits)]
    )


class Kernel(Simulator):
    """A `Simulator` for traced arrays, whose points come from `prepared`."""

    def __init__(self, tables: Tables, form: Form, n_features: int) -> None:
        self._tables, self._form, self._n_features = tables, form, n_features
        self._stages, self._dim = tables.sources.shape
        self._qubits = self._dim.bit_length() - 1
        parts = np.array_split(range(self._qubits), -(-self._qubits // _GROUP_QUBITS))
        self._groups = [range(part[0], part[-1] + 1) for part in parts]

    def _signs(self, masks: Array) -> Array:
        overlap = masks[..., None] & jnp.arange(self._dim, dtype=masks.dtype)
        return 1.0 - 2 * (lax.population_count(overlap) & 1).astype(float)

    def _unit(self, angles: Array) -> Pair:
        """e^{i·angles}, taken in float64 always, since angles can be large."""
        precision = self._form.precision
        return jnp.cos(angles).astype(precision), jnp.sin(angles).astype(precision)

    def _angles(self, parameters: Array) -> tuple[Array, Array, Array]:
        """Half angles by stage and qubit, phases by stage and amplitude, and slopes."""
        tables, (row, coefficient, parameter, _) = self._tables, self._tables.slots
        shapes = (
            (self._stages, self._qubits),
            tables.masks.shape,
            (*tables.input_masks.shape, self._n_features),
        )
        ends = np.cumsum([np.prod(shape) for shape in shapes])
        slots = jnp.zeros(ends[-1]).at[row].add(coefficient * jnp.append(parameters, 1)[parameter])
        half, phases, slopes = map(jnp.reshape, jnp.split(slots, ends[:-1]), shapes, strict=True)
        return half, _einsum("st,sti->si", phases, self._signs(tables.masks)), slopes

    def _input_phase(self, masks: Array, slopes: Array, x: Array) -> Pair:
        return self._unit(_einsum("ti,tf,nf->in", self._signs(masks), slopes, x))

    def prepare(self, x: Array) -> Points:
        if not self._form.tabulates:
            return Points(x, None)
        each = jax.vmap(self._input_phase, (0, 0, None))
        return Points(x, each(self._tables.input_masks, self._angles(jnp.zeros(1))[2], x))

    def device_bytes(self, points: int) -> float:
        return device_bytes(self._stages, self._dim, points)

    def _matrices(self, half: Array) -> list[Array]:
        cos, sin = jnp.cos(half), jnp.sin(half)
        single = jnp.stack([cos, -sin, sin, cos], -1).reshape(*half.shape, 2, 2)
        matrices = []
        for group in self._groups:
            matrix = jnp.ones((self._stages, 1, 1))
            for qubit in group:
                product = single[:, qubit, :, None, :, None] * matrix[:, None, :, None, :]
                matrix = product.reshape(self._stages, 2 * matrix.shape[1], -1)
            matrices.append(matrix.astype(self._form.precision))
        if len(matrices) == 1:  # the permutation then folds into the one matrix, at no cost
            return [jnp.take_along_axis(matrices[0], self._tables.sources[..., None], axis=1)]
        return matrices

    def _permuted(self, state: Pair, index: Array) -> Pair:
        return state if len(self._groups) == 1 else _rows(state, index)

    def _by_group(self, part: Array, group: range) -> Array:
        return part.reshape(self._dim >> group.stop, 1 << len(group), -1)

    def _rotated(self, state: Pair, matrices: list[Array]) -> Pair:
        def rotated(part: Array) -> Array:
            for group, matrix in zip(self._groups, matrices, strict=True):
                turned = _einsum("ij,ajb->aib", matrix, self._by_group(part, group))
                part = turned.reshape(part.shape)
            return part

        return rotated(state[0]), rotated(state[1])

    def _turn(self, fixed: Pair, pattern: Array, slopes: Array, points: Points) -> Pair:
        if points.phases is not None:
            return _times((points.phases[0][pattern], points.phases[1][pattern]), fixed)
        masks = self._tables.input_masks[pattern]
        return _times(self._input_phase(masks, slopes[pattern], points.x), fixed)

    def _forward(self, angles: tuple[Array, Array, Array], points: Points) -> tuple[Pair, Any]:
        (half, phases, slopes), tables = angles, self._tables
        stages = self._matrices(half), self._unit(phases[..., None]), tables.patterns

        def apply(psi: Pair, stage: Any) -> tuple[Pair, None]:
            (matrices, fixed, pattern), sources = stage
            turn = self._turn(fixed, pattern, slopes, points)
            return _times(self._permuted(self._rotated(psi, matrices), sources), turn), None

        zero = jnp.zeros((self._dim, len(points.x)), self._form.precision)
        return lax.scan(apply, (zero.at[0].set(1), zero), (stages, tables.sources))[0], stages

    def _observed(self, psi: Pair) -> tuple[Pair, Array]:
        """Oψ and ⟨ψ|O|ψ⟩."""

        def add(total: Pair, term: Any) -> tuple[Pair, None]:
            (flip, sign), coefficient = term
            re, im = (coefficient[:, None] * self._signs(sign)).astype(total[0].dtype)[..., None]
            moved = _rows(_times(psi, (re, im)), jnp.arange(self._dim) ^ flip)
            return (total[0] + moved[0], total[1] + moved[1]), None

        terms = self._tables.readout_masks, self._tables.readout_coefficients
        applied = lax.scan(add, (jnp.zeros_like(psi[0]),) * 2, terms)[0]
        return applied, _over(applied, psi)[0].sum(axis=0).astype(float)

    def _overlap(self, adjoint: Pair, psi: Pair, group: range) -> Array:
        """Re Σ λ̄_i ψ_j over the points and the other qubits."""
        re, im = (
            _einsum("aib,ajb->ij", self._by_group(a, group), self._by_group(b, group))
            for a, b in zip(adjoint, psi, strict=True)
        )
        return re + im

    def outputs(self, parameters: Any, points: Any) -> Any:
        return self._observed(self._forward(self._angles(parameters), points)[0])[1]

    def gradient(self, parameters: Any, points: Any, slope: Any, offset: Any) -> tuple[Any, Any]:
        angles, pull_back = jax.vjp(self._angles, parameters)
        tables, slopes = self._tables, angles[2]
        psi, stages = self._forward(angles, points)
        applied, outputs = self._observed(psi)
        weights = (2 * (slope * outputs + offset)).astype(psi[0].dtype)  # df = 2 Re⟨λ|dψ⟩
        adjoint = applied[0] * weights, applied[1] * weights

        def undo(states: tuple[Pair, Pair], stage: Any) -> tuple[Any, Any]:
            (matrices, fixed, pattern), destinations = stage
            by_phase = _over(states[1], states[0])[1]
            turn = self._turn(fixed, pattern, slopes, points)
            psi, adjoint = (self._permuted(_over(state, turn), destinations) for state in states)
            inverses = [matrix.T for matrix in matrices]
            before = self._rotated(psi, inverses), self._rotated(adjoint, inverses)
            overlaps = [self._overlap(before[1], before[0], group) for group in self._groups]
            by_input = (
                _einsum("in,nf->if", by_phase, points.x) if self._form.trains_scales else None
            )
            return before, (overlaps, by_phase.sum(axis=1), by_input)

        scanned = stages, tables.destinations
        overlaps, by_phase, by_input = lax.scan(undo, (psi, adjoint), scanned, reverse=True)[1]
        pairs = zip(self._groups, overlaps, strict=True)
        by_half = jnp.hstack([_einsum("qij,sij->sq", _generators(len(g)), o) for g, o in pairs])
        by_slope = jnp.zeros_like(slopes)
        if by_input is not None:
            signs = self._signs(tables.input_masks[tables.patterns])
            by_slope = by_slope.at[tables.patterns].add(_einsum("sti,sif->stf", signs, by_input))
        return outputs, pull_back((by_half, by_phase.astype(float), by_slope))[0]
