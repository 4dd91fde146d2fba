"""Outputs and the adjoint gradient as JAX array code, scanned over the stages.

A state has shape (amplitudes, 2, points), with real and imaginary parts apart. A stage's rotations
are one real matrix for each group of a few qubits. The backward scan uncomputes ψ beside the
adjoint state λ, so memory does not grow with depth.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from specsweep.engines import Function
from specsweep.engines.jax.tables import Form, Tables

_GROUP_QUBITS = 5


class Points(NamedTuple):
    x: Array
    phases: Array | None  # (patterns, amplitudes, 2, points)


def _einsum(subscripts: str, *operands: Any) -> Array:
    """GPUs would otherwise multiply float32 matrices with ten bits of precision."""
    return jnp.einsum(subscripts, *operands, precision=lax.Precision.HIGHEST)


def _turned(state: Array, turn: Array, sign: int = 1) -> Array:
    """The complex product with `turn` or its conjugate. Parts are on the last axis but one."""
    re, im, cos, sin = state[..., 0, :], state[..., 1, :], turn[..., 0, :], sign * turn[..., 1, :]
    return jnp.stack([re * cos - im * sin, re * sin + im * cos], -2)


def _generators(qubits: int) -> Any:
    """−iY on each qubit of a group."""
    turn = np.array([[0, -1], [1, 0]])
    return np.array(
        [np.kron(np.kron(np.eye(2 ** (qubits - 1 - q)), turn), np.eye(2**q)) for q in range(qubits)]
    )


class Kernel:
    """A `Simulator` for traced arrays, whose points come from `prepare`."""

    def __init__(self, tables: Tables, form: Form, n_features: int) -> None:
        self._tables, self._form, self._n_features = tables, form, n_features
        self._stages, self._dim = tables.sources.shape
        self._qubits = self._dim.bit_length() - 1
        parts = np.array_split(range(self._qubits), -(-self._qubits // _GROUP_QUBITS))
        self._groups = [range(part[0], part[-1] + 1) for part in parts]

    def _signs(self, masks: Array) -> Array:
        overlap = masks[..., None] & jnp.arange(self._dim, dtype=masks.dtype)
        return 1.0 - 2 * (lax.population_count(overlap) & 1).astype(float)

    def _unit(self, angles: Array) -> Array:
        """e^{i·angles}, taken in float64 always, since angles can be large."""
        return jnp.stack([jnp.cos(angles), jnp.sin(angles)], -2).astype(self._form.precision)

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
        half, phases, slopes = map(jnp.reshape, jnp.split(slots, ends[:-1]), shapes)
        return half, _einsum("st,sti->si", phases, self._signs(tables.masks)), slopes

    def _input_phase(self, masks: Array, slopes: Array, x: Array) -> Array:
        return self._unit(_einsum("ti,tf,nf->in", self._signs(masks), slopes, x))

    def prepare(self, x: Array) -> Points:
        if not self._form.tabulates:
            return Points(x, None)
        each = jax.vmap(self._input_phase, (0, 0, None))
        return Points(x, each(self._tables.input_masks, self._angles(jnp.zeros(1))[2], x))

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
        return matrices

    def _by_group(self, state: Array, group: range) -> Array:
        return state.reshape(self._dim >> group.stop, 1 << len(group), -1)

    def _rotated(self, state: Array, matrices: list[Array]) -> Array:
        for group, matrix in zip(self._groups, matrices, strict=True):
            state = _einsum("ij,ajb->aib", matrix, self._by_group(state, group)).reshape(
                state.shape
            )
        return state

    def _turn(self, fixed: Array, pattern: Array, slopes: Array, points: Points) -> Array:
        if points.phases is not None:
            return _turned(points.phases[pattern], fixed)
        masks = self._tables.input_masks[pattern]
        return _turned(self._input_phase(masks, slopes[pattern], points.x), fixed)

    def _forward(self, angles: tuple[Array, Array, Array], points: Points) -> tuple[Array, Any]:
        (half, phases, slopes), tables = angles, self._tables
        stages = self._matrices(half), self._unit(phases[..., None]), tables.patterns

        def apply(psi: Array, stage: Any) -> tuple[Array, None]:
            (matrices, fixed, pattern), sources = stage
            turn = self._turn(fixed, pattern, slopes, points)
            return _turned(self._rotated(psi, matrices)[sources], turn), None

        start = jnp.zeros((self._dim, 2, len(points.x)), self._form.precision).at[0, 0].set(1)
        return lax.scan(apply, start, (stages, tables.sources))[0], stages

    def _observed(self, psi: Array) -> tuple[Array, Array]:
        """Oψ and ⟨ψ|O|ψ⟩."""

        def add(total: Array, term: Any) -> tuple[Array, None]:
            (flip, sign), coefficient = term
            signed = psi * self._signs(sign).astype(psi.dtype)[:, None, None]
            moved = signed[jnp.arange(self._dim) ^ flip]
            return total + _turned(moved, coefficient.astype(psi.dtype)[:, None]), None

        terms = self._tables.readout_masks, self._tables.readout_coefficients
        applied = lax.scan(add, jnp.zeros_like(psi), terms)[0]
        return applied, jnp.sum(psi * applied, axis=(0, 1)).astype(float)

    def outputs(self, parameters: Any, points: Any) -> Any:
        return self._observed(self._forward(self._angles(parameters), points)[0])[1]

    def gradient(self, parameters: Any, points: Any, slope: Any, offset: Any) -> tuple[Any, Any]:
        angles, pull_back = jax.vjp(self._angles, parameters)
        tables, slopes = self._tables, angles[2]
        psi, stages = self._forward(angles, points)
        applied, outputs = self._observed(psi)
        adjoint = applied * (2 * (slope * outputs + offset)).astype(psi.dtype)  # df = 2 Re⟨λ|dψ⟩

        def undo(states: tuple[Array, Array], stage: Any) -> tuple[Any, Any]:
            (matrices, fixed, pattern), destinations = stage
            by_phase = _turned(states[1], states[0], -1)[:, 1]
            turn = self._turn(fixed, pattern, slopes, points)
            psi, adjoint = (_turned(state, turn, -1)[destinations] for state in states)
            overlaps = [
                _einsum("aib,ajb->ij", self._by_group(adjoint, group), self._by_group(psi, group))
                for group in self._groups
            ]
            inverses = [matrix.T for matrix in matrices]
            before = self._rotated(psi, inverses), self._rotated(adjoint, inverses)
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

    def compile(self, function: Function) -> Function:
        return function
