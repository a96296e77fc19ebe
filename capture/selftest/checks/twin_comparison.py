"""Compares what vramscope recorded with what torch.profiler saw of the same work in a twin."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple, TypeVar

from checks.kernel_names import is_same_kernel, shortened
from driver.experiments import Reference
from driver.trace import GpuWork, Section
from driver.verdict import Skipped

# Between the fastest calls of a kernel, which other processes and clock changes touch least.
DURATION_SHARE = 0.3
DURATION_SLACK_US = 5
TOLERANCE = f"{DURATION_SHARE:.0%} + {DURATION_SLACK_US} µs"
ANY_OPERATOR = "any operator"

Key = TypeVar("Key")


class Launch(NamedTuple):
    """What is equal in all calls of a kernel."""

    name: str
    size: str
    operator: str | None
    is_kernel: bool

    def __str__(self) -> str:
        return f"{shortened(self.name)} ({self.size}) under {self.operator or 'no operator'}"


def count_differences(expected: Mapping[Key, int], seen: Mapping[Key, int]) -> list[str]:
    return [
        f"{key}: {seen.get(key, 0)} here, {expected.get(key, 0)} in the twin"
        for key in dict.fromkeys([*expected, *seen])
        if seen.get(key, 0) != expected.get(key, 0)
    ]


class GpuReference:
    """Raises Skipped if the twin gave nothing that can be trusted."""

    def __init__(self, reference: Reference) -> None:
        self.workload = workload = reference.workload
        self.section = reference.section
        both = reference.section.gpu_work + reference.repeat.gpu_work
        if not both:
            raise Skipped(f"torch.profiler itself sees nothing of {workload} on the GPU")
        self._names = {work.name for work in both}
        self._without_operator = {work.name for work in both if work.operator is None}
        self._durations = self._durations_of(reference.section.gpu_work, from_kineto=True)
        self._repeat_durations = self._durations_of(reference.repeat.gpu_work, from_kineto=True)
        if unsteady := count_differences(counts_of(self._durations), counts_of(self._repeat_durations)):
            raise Skipped(f"torch.profiler itself sees other kernels in each run of {workload}", unsteady)

    def _twins_name(self, name: str) -> str:
        if name in self._names:
            return name
        return next((known for known in sorted(self._names) if is_same_kernel(name, known)), name)

    def _durations_of(self, gpu_work: Iterable[GpuWork], from_kineto: bool) -> dict[Launch, list[float]]:
        durations = defaultdict(list)
        for work in gpu_work:
            name = self._twins_name(work.name)
            is_open = name in self._without_operator and (from_kineto or work.operator is not None)
            operator = ANY_OPERATOR if is_open else work.operator
            durations[Launch(name, work.size, operator, work.is_kernel)].append(work.duration)
        return durations

    def differences(self, section: Section, from_kineto: bool = False) -> list[str]:
        if not section.gpu_work:
            return [f"nothing of {self.workload} on the GPU, where the twin has {self.describe()}"]
        seen = self._durations_of(section.gpu_work, from_kineto)
        differences = count_differences(counts_of(self._durations), counts_of(seen))
        for launch, durations in self._durations.items():
            if not launch.is_kernel or launch not in seen:  # A copy's time depends on where its pages are.
                continue
            fastest = min(seen[launch])
            low, high = sorted((min(durations), min(self._repeat_durations[launch])))
            if not (
                low * (1 - DURATION_SHARE) - DURATION_SLACK_US
                <= fastest
                <= high * (1 + DURATION_SHARE) + DURATION_SLACK_US
            ):
                differences.append(f"{launch}: {fastest:.1f} µs here, {low:.1f} to {high:.1f} in the twin")
        return differences

    def describe(self) -> str:
        kernels = len(self.section.kernels)
        others = len(self.section.gpu_work) - kernels
        parts = [f"{kernels} kernels"] * bool(kernels) + [f"{others} copies or memsets"] * bool(others)
        unnamed = sum(work.name in self._without_operator for work in self.section.gpu_work)
        return " and ".join(parts) + (f" ({unnamed} with no operator in the twin)" if unnamed else "")


def counts_of(durations: Mapping[Launch, list[float]]) -> dict[Launch, int]:
    return {launch: len(each) for launch, each in durations.items()}


def operator_differences(reference: Reference, section: Section) -> list[str]:
    return count_differences(reference.section.operators, section.operators)


def allocation_differences(reference: Reference, section: Section) -> list[str]:
    def counts(of: Section) -> dict[str, int]:
        return Counter(
            f"{'allocations' if size > 0 else 'frees'} of {abs(size)} bytes" for size in of.cpu_allocations
        )

    return count_differences(counts(reference.section), counts(section))


def within(where: str, differences: Iterable[str]) -> list[str]:
    return [f"{where}: {difference}" for difference in differences]
