"""The results of a benchmark run. Times are in seconds."""

from dataclasses import dataclass

from job import Job


@dataclass
class Measurement:
    """The times of one job in warpmat and in each peer."""

    job: Job
    warpmat_seconds: float
    peer_seconds: dict[str, float]
    # The peers that failed, or gave a wrong result.
    excluded_peers: list[str]

    @property
    def best_peer(self) -> str:
        return min(self.peer_seconds, key=self.peer_seconds.__getitem__)

    def compute_ratio(self, library: str = "") -> float | None:
        """The fastest time of `library`, or of any peer if it is empty, divided by warpmat's time."""
        times = [seconds for name, seconds in self.peer_seconds.items() if library in name]
        return min(times) / self.warpmat_seconds if times else None

    @property
    def is_exempt(self) -> bool:
        """Whether the best peer has weaker guarantees: no division-by-zero error, or no per-element error bound."""
        job = self.job
        return job.is_integer_division or (self.best_peer == "CuPy FFT" and job.sizes[2] * job.sizes[3] > 31 * 31)

    @property
    def misses_target(self) -> bool:
        return not self.is_exempt and (self.compute_ratio(self.job.baseline_peer) or 0) < (self.job.target_ratio or 0)


@dataclass
class ScalingResult:
    """Measurements of one job at its base size and with ten times the work."""

    jobs: list[Job]
    seconds: list[float]
    peak_bytes: list[int]


@dataclass
class Results:
    """All results of one run."""

    metadata: dict[str, str]
    fixed_measurements: list[Measurement]
    sweep_measurements: list[Measurement]
    # The first-call time of each job, with a cold and with a warm JIT cache.
    first_calls: list[tuple[Job, float, float]]
    scaling: list[ScalingResult]
    emulator_times: list[tuple[Job, float]]
