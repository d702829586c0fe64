"""Run the chunks of a loop on threads that last only as long as it does, so that forking and nesting are safe."""

import os
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

MOST_THREADS = 64
GRAIN = 1_000_000  # operations in a chunk
CHUNKS_PER_THREAD = 3  # at least, since starting a thread takes about as long as one
PER_WORD = 16  # operations for each word of a chunk's scratch, at least


def word(value: int) -> Any:
    return ir.IntType(64)(value)


def null() -> Any:
    return ir.IntType(8).as_pointer()(None)


def smaller(builder: Any, first: Any, second: Any) -> Any:
    return builder.select(builder.icmp_signed("<", first, second), first, second)


@intrinsic
def count_chunks(typing: Any, work: Any, words: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, args: Any) -> Any:
        by_scratch = builder.sdiv(args[0], builder.mul(args[1], word(PER_WORD)))
        count = smaller(builder, builder.sdiv(args[0], word(GRAIN)), by_scratch)
        count = smaller(builder, count, word(CHUNKS_PER_THREAD * MOST_THREADS))
        return builder.select(builder.icmp_signed("<", count, word(1)), word(1), count)

    return types.int64(types.int64, types.int64), generate


def define_worker(context: Any, module: Any, compiled: Any, job_type: Any) -> Any:
    """A thread's function. The job holds the part's arguments, the next chunk to take and whether any has failed."""
    worker = ir.Function(module, ir.FunctionType(null().type, [null().type]), module.get_unique_name("worker"))
    worker.linkage = "internal"
    builder = ir.IRBuilder(worker.append_basic_block())
    job = builder.bitcast(worker.args[0], job_type.as_pointer())
    arguments, taken, failed = (cgutils.gep_inbounds(builder, job, 0, k) for k in range(3))
    _, count, scratch, words, chunks, *rest = cgutils.unpack_tuple(builder, builder.load(arguments))
    builder.branch(again := worker.append_basic_block())
    builder.position_at_end(again)
    chunk = builder.atomic_rmw("add", taken, word(1), "monotonic")
    with builder.if_then(builder.icmp_signed(">=", chunk, chunks)):
        builder.ret(null())
    first, last = (builder.sdiv(builder.mul(count, builder.add(chunk, word(k))), chunks) for k in (0, 1))
    given = [first, last, builder.gep(scratch, [builder.mul(chunk, words)]), words, chunks, *rest]
    status, _ = context.call_internal_no_propagate(builder, compiled.fndesc, compiled.signature, given)
    builder.atomic_rmw("or", failed, builder.zext(status.is_error, word(0).type), "monotonic")
    builder.branch(again)
    return worker


def run_workers(builder: Any, worker: Any, job: Any, threads: Any) -> None:
    """This thread works too, and does without any that cannot be started."""

    def call(name: str, *args: Any) -> Any:
        signature = ir.FunctionType(ir.IntType(32), [arg.type for arg in args])
        return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), args)

    if os.name != "posix":
        builder.call(worker, [job])
        return
    handles, started = (
        cgutils.alloca_once(builder, null().type, MOST_THREADS),
        cgutils.alloca_once_value(builder, word(0)),
    )
    with cgutils.for_range(builder, builder.sub(threads, word(1))):
        count = builder.load(started)
        error = call("pthread_create", builder.gep(handles, [count]), null(), worker, job)
        builder.store(builder.add(count, builder.zext(cgutils.is_null(builder, error), word(0).type)), started)
    builder.call(worker, [job])
    with cgutils.for_range(builder, builder.load(started)) as loop:
        call("pthread_join", builder.load(builder.gep(handles, [loop.index])), null())


def in_chunks(part: Any) -> Any:
    """`part(first, last, scratch, words, chunks, cores, ...)`, for each chunk with its own bounds and scratch."""

    @intrinsic
    def spread(typing: Any, *given: Any) -> Any:
        exact = tuple(map(types.unliteral, given))
        part.compile(exact)

        def generate(context: Any, builder: Any, _: Any, args: Any) -> Any:
            context.add_linking_libs([part.overloads[exact].library])
            start = cgutils.make_anonymous_struct(builder, [args[0], word(0), word(0)])
            job = cgutils.alloca_once_value(builder, start)
            worker = define_worker(context, builder.module, part.overloads[exact], start.type)
            chunks, cores = (builder.extract_value(args[0], position) for position in (4, 5))
            threads = smaller(builder, cores, builder.sdiv(chunks, word(CHUNKS_PER_THREAD)))
            run_workers(builder, worker, builder.bitcast(job, null().type), threads)
            with cgutils.if_unlikely(builder, cgutils.is_true(builder, builder.extract_value(builder.load(job), 2))):
                context.call_conv.return_user_exc(builder, ArithmeticError, ())
            return context.get_dummy_value()

        return types.void(types.StarArgTuple(exact)), generate

    return spread
