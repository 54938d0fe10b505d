"""Which cluster a new tenant gets."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from uuid import uuid4

from planeyard_core.models.merge import merge
from planeyard_core.platform import hints
from tests.support.clients.rest import expect, faults, reason
from tests.support.servers.registered import cluster_kubeconfig
from tests.support.specs import network, service

DOWN = "UPDATE clusters SET fault_reason = 'ClusterUnreachable' WHERE name = :name"


def clusters_of(api, count, **fields):
    return Counter(api.create(f"t{uuid4().hex[:8]}", **fields)["cluster"] for _ in range(count))


def refusal(api, status=409, **fields):
    return reason(api.post("/tenants", json={"name": "refused", **fields}), status)


def test_clusters_fill_in_proportion_to_their_capacities_and_no_further_in_a_race(api, add_cluster):
    add_cluster("small", capacity=3)
    add_cluster("large", capacity=6)
    expect(api.patch("/clusters/local", json={"cordoned": True}), 200)
    assert clusters_of(api, 6) == {"small": 2, "large": 4}

    with ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(lambda number: api.post("/tenants", json={"name": f"r{number}"}), range(8)))

    assert Counter(answer.json().get("cluster") or reason(answer) for answer in answers) == {
        "small": 1,
        "large": 2,
        "NoRoom": 5,
    }
    assert "'local' is cordoned; 'small' is full" in api.post("/tenants", json={"name": "more"}).json()["detail"]


def test_a_cluster_that_is_down_or_not_set_up_gets_only_tenants_that_name_it(api, store, add_cluster):
    add_cluster("fra", region="eu")
    expect(api.post("/clusters", json={"name": "new", "kubeconfig": cluster_kubeconfig(), "dataStores": ["etcd"]}), 202)
    store.sql(DOWN, name="fra")

    assert clusters_of(api, 3) == {"local": 3}
    assert refusal(api, 503, region="eu") == "NoClusterReady"
    assert clusters_of(api, 1, cluster="fra") == {"fra": 1}


def test_a_plan_lists_its_clusters_and_may_let_members_choose_a_region(api, add_cluster):
    add_cluster("fra", region="eu")
    add_cluster("nyc", region="us")
    add_cluster("sin", region="asia")
    assert list(faults(api.patch("/plans/standard", json={"clusters": ["fra", "typo"]}))) == ["clusters[1]"]
    expect(api.patch("/plans/standard", json={"clusters": ["fra", "nyc"]}), 200)

    with api.with_key("member", "default") as member:
        assert (member.plan()["regions"], clusters_of(member, 4)) == (["eu", "us"], {"fra": 2, "nyc": 2})
        assert refusal(member, 403, region="us") == "FieldNotAllowed"
        expect(api.patch("/plans/standard", json={"memberFields": ["region"]}), 200)
        assert (clusters_of(member, 2, region="us"), member.create("mine", region="eu")["region"]) == ({"nyc": 2}, "eu")
        assert "on offer: eu, us" in faults(member.post("/tenants", json={"name": "a", "region": "asia"}))["region"]
        assert refusal(member, 403, cluster="fra") == "FieldNotAllowed"
    assert clusters_of(api, 1, cluster="sin") == {"sin": 1}
    assert list(faults(api.post("/tenants", json={"name": "a", "cluster": "sin", "region": "eu"}))) == ["region"]


def test_a_tenant_goes_where_its_datastore_and_its_exposure_can_work(api, store, add_cluster):
    add_cluster("fra", dataStores=["etcd"])
    private, guarded = (
        service(serviceType="ClusterIP"),
        service(serviceType="LoadBalancer") | network(loadBalancerSourceRanges=["192.0.2.0/24"]),
    )

    assert (
        clusters_of(api, 3, plan="large")
        == clusters_of(api, 3, spec=private)
        == clusters_of(api, 3, spec=guarded)
        == {"local": 3}
    )
    for spec, field in (({"dataStore": "spare"}, "dataStore"), (private, "serviceType"), (guarded, "SourceRanges")):
        (named,) = faults(api.post("/tenants", json={"name": "a", "cluster": "fra", "spec": spec}))
        assert named.endswith(field)
    there = store.pass_for_ready(api.create("there", cluster="fra"))
    assert reason(api.patch(f"/tenants/{there['id']}", json={"spec": {"dataStore": "spare"}})) == "DataStoreOutOfReach"
    store.sql(
        "INSERT INTO datastore_paths (id, cluster_id, datastore_id, tried_generation, fault_reason) SELECT c.id, c.id, "
        "d.id, 1, 'UnreachableFromPods' FROM clusters c, datastores d WHERE (c.name, d.name) = ('fra', 'etcd')"
    )
    assert clusters_of(api, 2) == {"local": 2}


def test_node_ports_belong_to_a_cluster_and_hostnames_to_all(api, add_cluster):
    for name, address in (("fra", "192.0.2.1"), ("nyc", "192.0.2.2")):
        add_cluster(name, serviceType="NodePort", nodePortAddress=address, firstNodePort=30000, lastNodePort=30000)
    expect(api.patch("/clusters/local", json={"cordoned": True}), 200)
    route = {"controlPlane": {"ingress": {"hostname": "acme.example.test"}, "service": {"serviceType": "ClusterIP"}}}
    for name in "ab":
        api.create(
            f"routed-{name}",
            cluster="nyc",
            spec=merge(route, {"controlPlane": {"ingress": {"hostname": f"{name}.example.test"}}}),
        )
    api.create("acme", cluster="nyc", spec=route)

    assert clusters_of(api, 2) == {"fra": 1, "nyc": 1}
    assert refusal(api) == "NodePortsExhausted"
    assert refusal(api, cluster="fra", spec=route) == "HostnameTaken"


def test_a_slow_cluster_leaves_slots_to_the_others(api, store, add_cluster):
    def take():
        with store.database.transaction() as session:
            passes = hints.take_hints(session, 16, {}).passes
        return Counter(name for (name,) in store.sql(by_cluster, ids=passes))

    by_cluster = "SELECT name FROM work JOIN clusters ON clusters.id = cluster_id WHERE subject_id = ANY(:ids)"
    projects = [api.make("projects", name=f"p{number}")["name"] for number in range(5)]
    for name in ("slow", "slower"):
        add_cluster(name)
    store.pass_checks()
    for name, held in (("slow", 8), ("slower", 4)):
        for project in projects:
            clusters_of(api, 4, cluster=name, project=project)
        assert take() == {name: held}
        store.sql("UPDATE work SET hinted_until = now() + interval '1h' WHERE hinted_until IS NOT NULL")

    with store.database.transaction() as session:
        assert not hints.take_hints(session, 16, {}).has_backlog
    clusters_of(api, 1, cluster="local", project=projects[0])
    assert take() == {"local": 1}
