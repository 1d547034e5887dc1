"""Uses librt as an app would, from folders outside the checkout. Needs the release build."""

import json
import os
import platform
import shlex
import shutil
import subprocess
import tarfile
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

ROOT = Path(__file__).parents[2]
BUILD = ROOT / "build/release"
APP = Path(__file__).parent / "app"
STRICT = ["-Wall", "-Wextra", "-Wpedantic", "-Wconversion", "-Werror"]


def call(*command, **options):
    result = subprocess.run([str(word) for word in command], capture_output=True, **options)
    assert result.returncode == 0, (result.stdout + result.stderr).decode(errors="replace")
    return result.stdout


def configure(folder, languages, body, *flags):
    """Makes a project of the app's sources, and gives its build folder."""
    shutil.copytree(APP, folder, dirs_exist_ok=True)
    head = f"cmake_minimum_required(VERSION 3.22)\nproject(app LANGUAGES {languages})\n"
    (folder / "CMakeLists.txt").write_text(head + body)
    call("cmake", "-S", folder, "-B", folder / "build", "-G", "Ninja", *flags)
    return folder / "build"


def cached(folder):
    """The flag for a build of librt under `folder` that ccache remembers for the next test run."""
    settings = f"CCACHE_BASEDIR={folder};CCACHE_SLOPPINESS=include_file_mtime,include_file_ctime"
    return f"-DCMAKE_CXX_COMPILER_LAUNCHER=env;{settings};ccache"


def files_in(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """It is moved after the install, so every test also shows that it can be."""
    folder = tmp_path_factory.mktemp("install")
    call("cmake", "--install", BUILD, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved")


@pytest.fixture(scope="module")
def check(prefix, tmp_path_factory):
    """check(program) holds a program to NumPy's values, and to the bits of the installed rt."""
    folder = tmp_path_factory.mktemp("model")
    random = np.random.default_rng(0)
    weights = random.standard_normal((256, 200)).astype(np.float32) / 16
    x = random.standard_normal((128, 256)).astype(np.float32)
    x[::2] *= 1e-39  # These rows vanish where denormals are flushed.
    graph = helper.make_graph(
        [helper.make_node("MatMul", ["x", "w"], ["y"])],
        "layer",
        [helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, x.shape)],
        [onnx.ValueInfoProto(name="y")],
        [numpy_helper.from_array(weights, "w")],
    )
    onnx.save(
        helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)]), folder / "m.onnx"
    )
    np.save(folder / "x.npy", x)
    expected = x.astype(np.float64) @ weights
    largest = np.abs(expected).max(axis=1, keepdims=True)

    outputs = {}
    for mode in ("none", "dynamic"):
        model = folder / f"{mode}.rtm"
        call(prefix / "bin/rt-convert", "m.onnx", "-o", model, "--quantize", mode, cwd=folder)
        call(prefix / "bin/rt", "run", model, "--input", "x.npy", "--output-dir", mode, cwd=folder)
        outputs[mode] = np.load(folder / mode / "output_0.npy")
    np.testing.assert_allclose(outputs["none"] / largest, expected / largest, 0, 1e-4)
    assert np.linalg.norm(outputs["dynamic"] - expected) < 0.03 * np.linalg.norm(expected)

    def check(program):
        for mode, output in outputs.items():
            actual = call(program, folder / f"{mode}.rtm", input=x.tobytes())
            np.testing.assert_array_equal(np.frombuffer(actual, np.uint32), output.view("u4").flat)

    return check


def test_install_shadows_nothing(prefix):
    assert files_in(prefix / "bin") == {"rt", "rt-convert"}
    assert not list(prefix.rglob("librt.*"))
    assert {path.parent.name for path in prefix.rglob("*.a")} == {"rt"}


def test_install_names_no_path_of_the_build(prefix):
    for path in [*prefix.rglob("*.cmake"), *prefix.rglob("*.pc")]:
        for word in (str(ROOT), "/usr/", "xsimd", "flatbuffers"):
            assert word not in path.read_text(), path


def test_converter_goes_by_its_installed_name(prefix):
    text = call(prefix / "bin/rt-convert", "--help").decode()
    assert "\n  rt-convert model.onnx" in text
    assert "\n  convert " not in text
    message = subprocess.run([prefix / "bin/rt-convert"], capture_output=True, text=True).stderr
    assert message.startswith("rt-convert: ")
    assert "'rt-convert --help'" in message


@pytest.mark.parametrize(("language", "source"), [("C", "main.c"), ("CXX", "main.cpp")])
def test_find_package(prefix, check, tmp_path, language, source):
    body = f"""
        set(CMAKE_CXX_STANDARD 17)
        find_package(rt 0.1 REQUIRED)
        add_executable(app {source})
        target_link_libraries(app PRIVATE rt::rt rt)  # The second is POSIX's.
        add_library(plugin SHARED {source})
        target_link_libraries(plugin PRIVATE rt::rt)
    """
    flags = f"-DCMAKE_{language}_FLAGS={shlex.join(STRICT)} -ffast-math"
    build = configure(tmp_path, language, body, f"-DCMAKE_PREFIX_PATH={prefix}", flags)
    call("cmake", "--build", build)
    check(build / "app")


def test_find_package_with_components(prefix, tmp_path):
    body = """
        find_package(rt REQUIRED COMPONENTS image text audio)
        add_executable(app extras.cpp)
        target_link_libraries(app PRIVATE rt::image rt::text rt::audio)
    """
    build = configure(tmp_path, "CXX", body, f"-DCMAKE_PREFIX_PATH={prefix}")
    call("cmake", "--build", build)
    call(build / "app")


@pytest.mark.parametrize(("wish", "reason"), [("99", "version: 0"), ("COMPONENTS gpu", "no 'gpu'")])
def test_find_package_refuses(prefix, tmp_path, wish, reason):
    with pytest.raises(AssertionError, match=reason):
        configure(tmp_path, "C", f"find_package(rt {wish} REQUIRED)", f"-Drt_ROOT={prefix}")


def test_pkg_config(prefix, check, tmp_path):
    environment = {**os.environ, "PKG_CONFIG_PATH": str(next(prefix.rglob("pkgconfig")))}

    def flags(*names):
        return shlex.split(
            call("pkg-config", "--cflags", "--libs", *names, env=environment).decode()
        )

    shutil.copytree(APP, tmp_path, dirs_exist_ok=True)
    call("cc", "-std=c99", *STRICT, "main.c", *flags("rt"), "-lrt", "-o", "app", cwd=tmp_path)
    check(tmp_path / "app")
    extras = flags("rt-image", "rt-text", "rt-audio")
    call("c++", "-std=c++20", "extras.cpp", *extras, cwd=tmp_path)
    call(tmp_path / "a.out")


def test_cpack(prefix, tmp_path):
    call("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", tmp_path, cwd=tmp_path)
    (archive,) = tmp_path.glob("librt-*.tar.gz")
    with tarfile.open(archive) as tar:
        assert {each.name.split("/", 1)[1] for each in tar if each.isfile()} == files_in(prefix)

    (deb,) = tmp_path.glob("librt_*.deb")
    call("dpkg-deb", "--extract", deb, tmp_path / "root")
    assert files_in(tmp_path / "root/usr") == files_in(prefix)
    assert call(tmp_path / "root/usr/bin/rt-convert", "--version").startswith(b"rt-convert 0.")
    depends = call("dpkg-deb", "--field", deb, "Depends").decode()
    for library in ("libc6", "libdnnl", "libonig", "libsndfile", "libsamplerate"):
        assert library in depends


def test_fetch_content(check, tmp_path):
    """The parent enables only C, and has the settings most likely to hurt."""
    repository = tmp_path / "librt.git"
    git = ["git", f"--git-dir={repository}", f"--work-tree={ROOT}"]
    call("git", "init", "--bare", "--initial-branch=main", repository)
    call(*git, "add", "--all", cwd=ROOT)
    call(*git, "-c", "user.name=test", "-c", "user.email=test@localhost", "commit", "-m", "All")
    body = f"""
        set(CMAKE_CXX_STANDARD 17)
        add_compile_options({shlex.join(STRICT)} -ffast-math)
        add_link_options(-ffast-math)
        include(FetchContent)
        FetchContent_Declare(rt GIT_REPOSITORY {repository.as_uri()} GIT_TAG main)
        FetchContent_MakeAvailable(rt)
        add_library(plugin main.c)
        target_link_libraries(plugin PRIVATE rt::rt)
        add_executable(app main.c)
        target_link_libraries(app PRIVATE rt::rt rt)
        install(TARGETS app)
        add_subdirectory(cpp)
    """
    (tmp_path / "app/cpp").mkdir(parents=True)
    (tmp_path / "app/cpp/CMakeLists.txt").write_text("""
        enable_language(CXX)
        add_executable(app_cpp ../main.cpp)
        target_link_libraries(app_cpp PRIVATE rt::rt)
    """)
    flags = ["-DCMAKE_BUILD_TYPE=Debug", "-DCMAKE_CXX_FLAGS_DEBUG=-O0", "-DBUILD_SHARED_LIBS=ON"]
    build = configure(tmp_path / "app", "C", body, *flags, cached(tmp_path))
    call("cmake", "--build", build, "--parallel", os.cpu_count())
    check(build / "app")
    check(build / "cpp/app_cpp")

    libraries = {path.name for path in build.rglob("lib*") if path.suffix in (".a", ".so")}
    assert libraries == {"libplugin.so", "librt_kernels.a", "librt_runtime.a"}
    cache = (build / "CMakeCache.txt").read_text().lower()
    for library in ("dnnl", "protobuf", "fmt_dir", "rt_zip", "turbojpeg", "onig", "doctest"):
        assert library not in cache
    assert "sndfile" not in cache and "samplerate" not in cache
    call("cmake", "--install", build, "--prefix", tmp_path / "prefix")
    assert files_in(tmp_path / "prefix") == {"bin/app"}


SUBDIRECTORY = f"""
    add_subdirectory("{ROOT}" librt)
    add_executable(app main.cpp)
    target_link_libraries(app PRIVATE rt::rt)
"""


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the flags are those of x86")
def test_an_app_s_instruction_set_changes_no_bit(tmp_path):
    """Each kernel set replays the recordings of every operator."""
    (tmp_path / "librt").symlink_to(ROOT)  # So that every clone has the same paths for ccache.
    body = """
        add_compile_options(-mavx2 -mavx512bw)
        add_subdirectory(librt)
        add_executable(replay librt/tests/programs/replay_examples.cpp
                              librt/tests/recording/recording.cpp)
        target_include_directories(replay PRIVATE librt)
        target_link_libraries(replay PRIVATE rt_io rt_kernels)
    """
    build = configure(tmp_path, "CXX", body, "-DCMAKE_CXX_FLAGS=-march=x86-64-v4", cached(tmp_path))
    call("cmake", "--build", build)
    if "avx512bw" not in Path("/proc/cpuinfo").read_text():
        pytest.skip("it compiles, but this CPU cannot run it")
    recordings = list((ROOT / "tests/compatibility/v1").iterdir())
    lines = call(build / "replay", *recordings).decode().splitlines()
    assert [line for line in lines if not line.startswith("same ")] == []
    assert {"scalar", "avx2", "avx512"} <= {line.split()[1] for line in lines}


def test_without_a_build_type_only_librt_is_optimized(tmp_path):
    build = configure(tmp_path, "CXX", SUBDIRECTORY, "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON")
    entries = json.loads((build / "compile_commands.json").read_text())
    commands = {entry["file"]: shlex.split(entry["command"]) for entry in entries}
    app = commands.pop(str(tmp_path / "main.cpp"))
    assert not [flag for flag in app if flag.startswith(("-O", "-f", "-W", "-w", "-D", "-m"))]
    assert commands
    assert all("-O3" in command for command in commands.values())


@pytest.mark.parametrize(
    ("variable", "package"),
    [
        ("RT_xsimd_INCLUDE_DIR", "libxsimd-dev"),
        ("RT_flatbuffers_INCLUDE_DIR", "libflatbuffers-dev"),
        ("RT_FLATC", "flatbuffers-compiler"),
    ],
)
def test_a_missing_dependency_names_its_package(tmp_path, variable, package):
    with pytest.raises(AssertionError, match=rf"install\s+{package}"):
        configure(tmp_path, "CXX", f"set({variable} OFF)\n{SUBDIRECTORY}")
