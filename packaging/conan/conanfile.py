"""The Conan recipe. It packages the checkout that it lies in."""

from pathlib import Path
from typing import ClassVar

from conan import ConanFile
from conan.errors import ConanInvalidConfiguration
from conan.tools.build import check_min_cppstd
from conan.tools.cmake import CMake, CMakeDeps, CMakeToolchain, cmake_layout
from conan.tools.files import copy
from conan.tools.gnu import PkgConfigDeps
from conan.tools.system.package_manager import Apt

SOURCES = ("CMakeLists.txt", "LICENSE", "*.md", "cli/*", "cmake/*", "include/*", "src/*")


class Afx(ConanFile):
    name = "afx"
    version = "0.1.0"
    description = "Array mathematics with operators, fused into GPU and CPU kernels"
    license = "MIT"
    package_type = "shared-library"
    settings = ("os", "arch", "compiler", "build_type")
    options: ClassVar = {"cuda": [False, True]}
    default_options: ClassVar = {"cuda": False, "boost/*:header_only": True}

    def export_sources(self) -> None:
        checkout = Path(self.recipe_folder).parents[1]
        for pattern in SOURCES:
            copy(self, pattern, checkout, self.export_sources_folder, excludes="build")

    def requirements(self) -> None:
        self.requires("boost/[>=1.74 <2]", transitive_headers=True)
        self.requires("fmt/[>=8]")
        self.requires("libzip/[>=1.7 <2]")
        self.requires("nlohmann_json/[>=3.9 <4]")

    def system_requirements(self) -> None:
        on_arm = ["libsleef-dev"] if self.settings.arch == "armv8" else []
        Apt(self).install(["libopenblas-dev", "liblapacke-dev", "libfftw3-dev", *on_arm])

    def validate(self) -> None:
        if self.settings.os != "Linux":
            raise ConanInvalidConfiguration("afx runs only on Linux")
        check_min_cppstd(self, 20)

    def layout(self) -> None:
        cmake_layout(self)

    def generate(self) -> None:
        toolchain = CMakeToolchain(self)
        toolchain.cache_variables.update(
            AFX_CUDA=bool(self.options.cuda),
            AFX_MPI=False,
            AFX_BUILD_TESTS=False,
            AFX_BUILD_EXAMPLES=False,
            AFX_BUILD_BENCHMARKS=False,
            CMAKE_UNITY_BUILD=True,
        )
        for generator in (toolchain, CMakeDeps(self), PkgConfigDeps(self)):
            generator.generate()

    def build(self) -> None:
        cmake = CMake(self)
        cmake.configure()
        cmake.build()

    def package(self) -> None:
        CMake(self).install()
        copy(self, "LICENSE", self.source_folder, Path(self.package_folder, "licenses"))

    def package_info(self) -> None:
        self.cpp_info.libs = ["afx"]
