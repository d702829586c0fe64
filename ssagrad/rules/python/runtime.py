"""The run time's own bookkeeping, which has no derivative when a derivative is differentiated again."""

from ssagrad.rules.registry import constant, define, twin
from ssagrad.runtime import (
    binding,
    checkpoints,
    entries,
    errors,
    headroom,
    memory,
    origins,
    primitives,
    reverse,
    structures,
    tables,
)

constant(memory.owner_of, memory.overlap, memory.is_basic, memory.is_numeric, memory.same_contents, pure=False)
constant(memory.zeros_for, memory.buffer_for, memory.view_into, memory.positions_in, pure=False)
constant(primitives.is_short_integer, pure=False)
constant(binding.class_attribute, binding.operator_methods, binding.operator_names, binding.is_generated, pure=False)
constant(origins.is_library_function, origins.is_user_function, origins.is_library_module, pure=False)
constant(errors.call_chain, entries.Rule.plan, pure=False)
constant(structures.is_leaf, structures.slot_names, structures.counts_of, tables.is_table, tables.agrees, pure=False)
constant(headroom.Headroom.__enter__, headroom.Headroom.__exit__, pure=False)
constant(checkpoints.checkpointed, pure=False)
twin(checkpoints.recompute_twin, checkpoints.recompute)
twin(tables.column_values_twin, tables.column_values)
twin(tables.with_labels_twin, tables.with_labels)
define(reverse.remember)(lambda copies, array: array.copy(order="K"))  # equal values need not have equal tangents
