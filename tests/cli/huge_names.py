"""The one limit that takes too much memory to try in every run: it is 4 GiB of it."""

import resource

from support.programs import refusal, write


def test_feature_names(tmp_path, model):
    def capped():
        resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
        resource.setrlimit(resource.RLIMIT_DATA, (8 << 30, 8 << 30))

    template = write(tmp_path / "t", "U" + "%x[0,0]" * 32)
    data = "".join(f"{i:032768} L{i % 2}\n\n" for i in range(4096))
    flags = ["-", "-t", template, "-m", model]
    assert "limit of 4 GiB" in refusal("train", *flags, stdin=data, preexec_fn=capped)
