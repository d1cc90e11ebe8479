"""From the user's resources to cores that take tasks."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

from joblib import cpu_count

from obn_dist.cluster.joining import already_connected, check_reachable
from obn_dist.cluster.launcher import Launcher
from obn_dist.cluster.scheduler import Cluster
from obn_dist.cluster.tasks import one_blas_thread
from obn_dist.cluster.warmup import Kernels, compile_once, load_kernels
from obn_dist.settings import Resources


@contextmanager
def connect(resources: Resources, eager: bool = False, share_scores: bool = True) -> Iterator[Cluster]:
    """Use the cluster at `resources.address`, or the one this program has joined, or an embedded Ray.

    The embedded one starts when there is enough work for it, or at once and with warm workers if `eager`.
    """
    if resources.address:
        check_reachable(resources.address)
    # Unlike os.cpu_count, this respects a container's quota and a batch system's affinity.
    available = cpu_count()
    cores = min(resources.workers or available, available)
    with one_blas_thread(), closing(Launcher(resources, cores)) as launcher:
        cluster = Cluster(launcher, cores, share_scores)
        if eager:
            compile_once(Kernels())
        if eager or resources.address or already_connected():
            pool = launcher.start().result()
            if eager:
                pool.start_shards()
        if eager and not resources.address:
            list(cluster.map(load_kernels, [Kernels()] * cluster.cores))
        yield cluster
