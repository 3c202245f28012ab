"""The tarball and the Debian package, unpacked in a scratch folder."""

import re
import unittest

from workspace import BUILD, CMAKE, Workspace, needs


class Packages(Workspace):
    def pack(self, kind):
        # For Makefiles CPack would first build everything, which is not for a test to do.
        self.shell(
            f"'{CMAKE.parent}/cpack' --config '{BUILD}/CPackConfig.cmake' -G {kind} -D CPACK_CMAKE_GENERATOR=Ninja"
        )

    def expect_notices(self, folder):
        text = (folder / "copyright").read_text()
        self.assertIn((folder / "LICENSE").read_text(), text)
        parts = re.split(r"^([-\w]+).*\n-{3,}\n", text, flags=re.MULTILINE)
        notices = dict(zip(parts[1::2], parts[2::2], strict=True))
        for project in ("CLI11", "fmt", "hwloc", "libbacktrace", "libfabric", "libsodium", "nlohmann-json"):
            self.assertRegex(notices[project], r"(?s)Copyright .*(Redistribution|Permission).*AS IS", project)

    def test_the_tarball_works_after_it_is_moved(self):
        self.pack("TGZ")
        self.shell("tar xf starling-*.tar.gz && mv starling-*/ elsewhere")
        prefix = self.folder / "elsewhere"
        self.expect_notices(prefix / "share/doc/starling")
        self.assertNotIn(str(BUILD), self.shell("readelf -d elsewhere/bin/* $(find elsewhere/lib -name '*.so*')"))
        self.expect_cmake_to_find(prefix)
        self.assertIn(f", in {prefix}\n", self.shell("starling info", prefix))

    @needs("dpkg-shlibdeps", "file")
    def test_the_debian_package_keeps_out_of_the_way_of_other_mpis(self):
        self.pack("DEB")
        depends = self.shell("dpkg-deb --field starling-mpi_*.deb Depends")
        self.assertEqual(re.findall(r"(?:^|, )([a-z+]+)", depends), ["libc", "libdw", "libhwloc"])
        self.assertEqual(
            self.shell("dpkg-deb --ctrl-tarfile starling-mpi_*.deb | tar t | sort"), "./control\n./md5sums\n"
        )

        self.shell("dpkg -x starling-mpi_*.deb root")
        root = self.folder / "root"
        prefix = root / "opt/starling"
        others = [path for path in root.rglob("*") if path.is_symlink() or path.is_file()]
        others = [path for path in others if not path.is_relative_to(prefix)]
        self.assertIn(root / "usr/bin/mpicc.starling", others)
        for link in others:
            self.assertIn("starling", link.name)
            self.assertTrue((prefix / link.readlink().relative_to("/opt/starling")).exists(), link)
        self.expect_notices(root / (root / "usr/share/doc/starling-mpi").readlink().relative_to("/"))
        self.expect_cmake_to_find(prefix)


unittest.main(verbosity=2)
