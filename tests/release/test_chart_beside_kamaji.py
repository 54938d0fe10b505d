"""The steps of docs/getting-started/kamaji.md, with the chart's own accounts and a cluster that enforces policies."""

import json

from planeyard_sandbox.shell import attempt
from tests.support.kamaji.inside import furnish
from tests.support.kamaji.operator import installed_kamaji
from tests.support.kamaji.tenant import KamajiTenant
from tests.support.load.traffic import traffic
from tests.support.packaging.chart import NAMESPACE, installed_chart, run_helm
from tests.support.packaging.helm import CHART
from tests.support.specs import ASLEEP, resource, version
from tests.support.waiting import until


def adopt(installation, *flags):
    command = ("planeyard", "admin", "adopt", "--kubeconfig=/dev/stdin", *flags)
    admins = installation.kubectl("config", "view", "--minify", "--flatten")
    inside = (*installation.within(NAMESPACE).command, "exec", "-i", "deployment/py-worker", "--")
    return attempt(*inside, *command, stdin=admins, env={}, seconds=200)


def test_the_chart_is_installed_beside_kamaji_adopts_its_tenant_and_gives_it_back(installation, tmp_path):
    installation.store("postgresql")
    for name in ("dispatcher", "worker"):
        installation.control.stop(name)
    installation.kubectl("create", "namespace", "team")
    with installed_kamaji(installation) as kamaji:
        kamaji.add_datastore("default", installation.store("etcd"))
        web = KamajiTenant(kamaji, "team", "web")
        until(web.is_ready, "Kamaji's pod serves")
        furnish(web)
        admin, pods = installation.kubectl_with(web.kubeconfig), web.kubectl.names("pods")
        with installed_chart(installation, tmp_path, has_kamaji=True, initialWarmPool=0) as release:
            api = release.api
            dry_run = adopt(installation, "--dry-run")
            assert dry_run.returncode == 0, dry_run.stdout + dry_run.stderr
            report = dry_run.stdout
            assert "tenant team/web: would be adopted" in report
            assert "v1.34.3 is not on offer" in report
            kamaji.stop()

            with traffic(admin) as made:
                for flags in ((), ("--undo",), ()):
                    result = adopt(installation, *flags)
                    assert result.returncode == 0, result.stdout + result.stderr
                    assert len(api.tenants()) == (0 if flags else 1)
            assert (made.errors, web.kubectl.names("pods")) == ("", pods)

            run_helm(installation, "upgrade", "py", CHART, "--wait", values=release.values | {"crds": {}})
            unfit = json.dumps(resource("old", ASLEEP | version("v1.26.0")))

            def refusal():
                applying = ("apply", "--dry-run=server", "--filename=-")
                return attempt(*web.kubectl.command, *applying, stdin=unfit, env={}).stderr

            until(lambda: "is not on offer" in refusal(), "the workers' webhook answers")
            (tenant,) = api.tenants()
            api.succeed(api.act(tenant, "refresh"))
            until(lambda: not web.kubectl.names("pods") & pods, "Kamaji's pod has gone")
            assert admin.works("get", "namespaces")
            assert release.complaints() == []
