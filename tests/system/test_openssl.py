"""A site's own configuration of OpenSSL."""

from __future__ import annotations

import subprocess

import pytest

from .harness import Muster

TWO_NODES = ("exec", "--local-nodes", 2, "--node-cores", 1, "echo", "here")
TLS_POLICY = ("ssl_conf = ssl", "[ssl]", "system_default = policy", "[policy]")
with_providers = pytest.mark.skipif(subprocess.call(["pkg-config", "--atleast-version=3", "openssl"]) != 0,
                                    reason="OpenSSL 1.1.1 has no providers")


def configure(muster: Muster, *lines: str) -> None:
    text = "\n".join(["openssl_conf = all", "[all]", *lines, ""])
    muster.env["OPENSSL_CONF"] = str(muster.write("openssl.cnf", text))


def test_a_strict_policy_is_met(muster: Muster) -> None:
    configure(muster, *TLS_POLICY, "Groups = P-384", "Ciphersuites = TLS_AES_256_GCM_SHA384",
              "CipherString = DEFAULT@SECLEVEL=3")
    assert muster(*TWO_NODES).lines == ["here"] * 2


@pytest.mark.parametrize("lines", [
    [*TLS_POLICY, "CipherString = DEFAULT@SECLEVEL=4"],
    pytest.param(["alg_section = fips", "[fips]", "default_properties = fips=yes"], marks=with_providers),
], ids=["level", "provider"])
def test_a_policy_that_cannot_be_met_is_named(muster: Muster, lines: list[str]) -> None:
    configure(muster, *lines)
    assert muster(*TWO_NODES, status=125).said("OpenSSL offers no TLS 1.3", "OPENSSL_CONF")
