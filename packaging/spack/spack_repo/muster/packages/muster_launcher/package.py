import os
from typing import List

from spack_repo.builtin.build_systems.autotools import AutotoolsPackage

from spack.package import depends_on, requires, version


# Spack's own "muster" is an unrelated clustering library.
class MusterLauncher(AutotoolsPackage):
    """Muster launches MPI programs and runs workflows of indexed steps, on one machine
    or on many, inside Slurm or Flux or over ssh."""

    # Muster has no published download, and so no checksum. "spack dev-build" takes an unpacked tarball.
    # There is no license() because the project has not chosen a licence.
    url = f"file://{os.getcwd()}/muster-0.1.0.tar.gz"
    manual_download = True

    version("0.1.0")

    requires("platform=linux", msg="Muster runs only on Linux")

    depends_on("c", type="build")
    depends_on("pkgconfig", type="build")
    depends_on("cmocka", type="test")

    depends_on("hwloc@2.1:")
    depends_on("jansson@2.11:")
    depends_on("libcsv")
    depends_on("libevent@2.1:")
    depends_on("libyaml")
    depends_on("munge")
    depends_on("openssl@1.1.1:")
    depends_on("pmix@4.2:")
    depends_on("sqlite@3.26:")
    depends_on("uthash")

    sanity_check_is_file = ["bin/muster", "bin/musterd", "bin/muster-pmix"]

    build_directory = "build-spack"

    def configure_args(self) -> List[str]:
        return ["--disable-embedding"]
