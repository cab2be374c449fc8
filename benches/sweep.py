"""Generates jobs for operations and element types, with seeded random shapes."""

import math
import random
from collections.abc import Iterator

from job import BORDERS, FAMILY_BY_OPERATION, TYPES, Job, get_element_bytes, read_jobs

TARGET_RATIO = 0.9
MIN_DIMENSION = 16

# log2 of the first operand's maximum size in bytes. Peers take seconds for larger filters and transfers.
MAX_LOG_BYTES = {"filter": 28, "transfer": 28}
DEFAULT_MAX_LOG_BYTES = 31
EMULATOR_MAX_LOG_BYTES = 22

# The number of shapes per operation and type. Sampling is stratified over the size range.
SHAPE_COUNTS = {"matmul": 30, "correlate": 8, "convolve": 4}
DEFAULT_SHAPE_COUNT = 3

FLOATS_ONLY = ("sqrt", "exp", "ln", "tanh", "round", "floor", "ceil", "mean", "norm")
INTEGERS_ONLY = ("and", "or")


def _enumerate_cases() -> Iterator[tuple[str, str]]:
    for operation in FAMILY_BY_OPERATION:
        name = operation.partition("_axis")[0]
        for element in TYPES[1:] if name in FLOATS_ONLY else TYPES[:1] if name in INTEGERS_ONLY else TYPES:
            yield operation, element
    # The other types, in the operations that have a fixed job for them.
    yield from dict.fromkeys((job.operation, job.element) for job in read_jobs() if job.element not in TYPES)


def _generate_job(generator: random.Random, operation: str, element: str, position: float, max_log_bytes: int) -> Job:
    """`position`, from 0 to 1, interpolates the size logarithmically between 16×16 and 2**`max_log_bytes` bytes."""
    min_log_dimension = math.log2(MIN_DIMENSION)

    def sample_log_uniform(low: float, high: float) -> int:
        return round(math.pow(2, generator.uniform(low, high)))

    if operation == "matmul":
        return Job(
            operation,
            element,
            tuple(sample_log_uniform(min_log_dimension, (max_log_bytes - 3) // 2) for _ in range(3)),
            TARGET_RATIO,
        )
    max_log_len = max_log_bytes - math.log2(get_element_bytes(element))
    log_len = 2 * min_log_dimension + position * (max_log_len - 2 * min_log_dimension)
    rows = sample_log_uniform(min_log_dimension, log_len - min_log_dimension)
    sizes = (rows, max(int(2**log_len / rows), MIN_DIMENSION))
    if FAMILY_BY_OPERATION[operation] == "filter":
        return Job(
            operation + generator.choice(BORDERS),
            element,
            (*sizes, sample_log_uniform(0, 6), sample_log_uniform(0, 6)),
            TARGET_RATIO,
        )
    return Job(operation, element, sizes, TARGET_RATIO)


def generate_gpu_jobs(seed: int) -> list[Job]:
    generator, jobs = random.Random(seed), []
    for operation, element in _enumerate_cases():
        count, max_log_bytes = (
            SHAPE_COUNTS.get(operation, DEFAULT_SHAPE_COUNT),
            MAX_LOG_BYTES.get(FAMILY_BY_OPERATION[operation], DEFAULT_MAX_LOG_BYTES),
        )
        jobs += [
            _generate_job(generator, operation, element, (stratum + generator.random()) / count, max_log_bytes)
            for stratum in range(count)
        ]
    return jobs


def generate_emulator_jobs(seed: int) -> list[Job]:
    """One shape per operation and type, of the maximum size."""
    generator = random.Random(seed)
    return [
        _generate_job(generator, operation, element, 1, EMULATOR_MAX_LOG_BYTES)
        for operation, element in _enumerate_cases()
    ]
