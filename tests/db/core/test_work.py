from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from uuid import uuid4

import pytest
from sqlalchemy import text

from planeyard_core.control_planes.repository import hold_control_plane, lock_control_plane
from planeyard_core.models.requests import WriteOptions
from planeyard_core.platform import hints, work
from planeyard_core.tenants.schemas import TenantCreate
from tests.support.waiting import until


def take_passes(session, slots):
    return hints.take_hints(session, slots, {}).passes


def take_jobs(session, slots):
    return hints.take_hints(session, 0, slots).jobs


@pytest.fixture
def do(store):
    def in_transaction(function, *arguments, **options):
        with store.database.transaction() as session:
            return function(session, *arguments, **options)

    return in_transaction


@pytest.fixture
def new_tenant(store):
    services = store.services
    caller = store.admin
    return lambda project="default": (
        services.tenants.create(caller, TenantCreate(name=f"t{uuid4().hex}", project=project), WriteOptions()).id
    )


def test_of_racing_workers_one_gets_the_lease(do, new_tenant):
    tenant = new_tenant()

    with ThreadPoolExecutor(8) as pool:
        claims = list(pool.map(lambda _: do(work.claim, tenant), range(8)))

    assert sum(claim is not None for claim in claims) == 1


def test_a_change_during_a_pass_earns_another_pass_but_only_after_it(do, new_tenant):
    tenant = new_tenant()
    claim = do(work.claim, tenant)

    assert do(work.mark_due, [tenant, uuid4()]) == {tenant}
    assert (do(take_passes, 4), do(work.claim, tenant)) == ([], None)
    do(work.release, claim, again_in=timedelta(hours=1), failed=False)

    assert do(take_passes, 4) == [tenant]


def test_a_finished_tenant_rests_until_its_time(do, new_tenant):
    tenant = new_tenant()

    do(work.release, do(work.claim, tenant), again_in=timedelta(hours=1), failed=False)

    assert (do(take_passes, 4), do(work.claim, tenant)) == ([], None)
    assert timedelta(minutes=58) < do(hints.take_hints, 4, {}).time_to_next <= timedelta(hours=1)


def test_only_a_hint_and_a_release_do_not_wait_for_the_disk(store, new_tenant):
    def waits(step):
        with store.database.transaction() as session:
            return step(session), session.scalar(text("SHOW synchronous_commit")) == "on"

    tenant = new_tenant()

    assert waits(lambda session: take_passes(session, 4)) == ([tenant], False)
    claim, claim_waits = waits(lambda session: work.claim(session, tenant))
    assert claim_waits
    assert waits(lambda session: work.release(session, claim, again_in=None, failed=False)) == (None, False)
    assert waits(lambda session: work.mark_due(session, [tenant])) == ({tenant}, True)


def test_a_lost_hint_is_sent_again(do, store, new_tenant):
    tenant = new_tenant()

    assert (do(take_passes, 4), do(take_passes, 4)) == ([tenant], [])
    store.sql("UPDATE work SET hinted_until = now()")

    assert do(take_passes, 4) == [tenant]


def test_a_holder_whose_lease_was_taken_over_is_fenced(do, store, new_tenant):
    tenant = new_tenant()
    frozen = do(work.claim, tenant)
    store.sql("UPDATE work SET lease_until = now() WHERE kind = 'tenant'")

    assert do(take_passes, 4) == [tenant]
    successor = do(work.claim, tenant)

    assert successor.attempts == 1
    with pytest.raises(work.LeaseLostError):
        do(work.renew, frozen)
    with pytest.raises(work.LeaseLostError):
        do(work.release, frozen, again_in=None, failed=False)
    do(work.renew, successor)


def test_a_holder_locks_its_control_plane_before_its_work_and_is_fenced_after_the_wait(do, store, new_tenant):
    tenant = new_tenant()
    slow = do(work.claim, tenant)
    waiting = "SELECT 1 FROM pg_stat_activity WHERE wait_event_type = 'Lock' AND datname = current_database()"

    with ThreadPoolExecutor(1) as pool:
        with store.database.transaction() as session:
            lock_control_plane(session, tenant)
            holding = pool.submit(do, hold_control_plane, slow)
            until(lambda: store.sql(waiting), "the holder waits for the control plane")
            store.sql("UPDATE work SET lease_until = now() WHERE kind = 'tenant'")
            successor = do(work.claim, tenant)

        with pytest.raises(work.LeaseLostError):
            holding.result()
    do(hold_control_plane, successor)


@pytest.mark.parametrize(("failed", "slow", "failures"), [(True, False, 1), (True, True, 2), (False, True, 0)])
def test_one_slow_failure_makes_a_tenant_sick(do, store, new_tenant, failed, slow, failures):
    tenant = new_tenant()

    do(work.release, do(work.claim, tenant), again_in=timedelta(0), failed=failed, slow=slow)

    assert do(work.claim, tenant).attempts == failures


def test_sick_tenants_get_half_the_slots_at_most(do, store, new_tenant):
    failing = {new_tenant() for _ in range(6)}
    store.sql("UPDATE work SET attempts = 5")

    hinted = do(take_passes, 4)
    healthy = [new_tenant() for _ in range(3)]

    assert len(hinted) == 2
    assert set(hinted) < failing
    assert set(do(take_passes, 4)) == set(healthy[:2])
    assert do(take_passes, 4) == []


def test_one_projects_failing_tenants_leave_room_for_anothers_retries(do, store, new_tenant):
    many, other = {new_tenant() for _ in range(9)}, new_tenant("other")
    store.sql("UPDATE work SET attempts = 5")

    hinted = set(do(take_passes, 16))

    assert (len(hinted & many), other in hinted) == (4, True)


def test_a_patrol_gives_way_to_a_pass_and_leaves_the_next_one_standing(do, store, new_tenant):
    tenant = new_tenant()
    store.sql("UPDATE work SET patrol_at = now() WHERE subject_id = :id", id=tenant)
    first = do(work.claim, tenant)
    do(work.release, first, again_in=timedelta(hours=1), failed=False)
    assert (first.is_patrol, do(take_passes, 4)) == (False, [])

    store.sql("UPDATE work SET patrol_at = now() WHERE subject_id = :id", id=tenant)
    urgent = [new_tenant(project) for project in ("default", "default", "other")]
    assert set(do(take_passes, 4)) == set(urgent)
    assert do(take_passes, 8) == [tenant]
    patrol = do(work.claim, tenant)
    do(work.release, patrol, again_in=None, failed=False)

    assert patrol.is_patrol
    assert store.sql("SELECT due_at > now() FROM work WHERE subject_id = :id", id=tenant) == [(True,)]


def test_backups_have_slots_of_their_own(do, store, new_tenant):
    backups = {new_tenant() for _ in range(3)}
    store.sql("UPDATE work SET kind = 'backup' WHERE kind = 'tenant'")
    tenant = new_tenant()

    hinted = {subject for subject, _ in do(take_jobs, {"backup": 2})}

    assert (len(hinted), hinted < backups, do(take_jobs, {"backup": 2})) == (2, True, [])
    assert do(take_passes, 2) == [tenant]


def test_a_project_has_a_quarter_of_the_slots_and_the_next_free_one_goes_to_the_project_with_the_fewest(do, new_tenant):
    crowd = [new_tenant() for _ in range(6)]
    assert set(do(take_passes, 12)) == set(crowd[:3])

    late = new_tenant("other")

    assert do(take_passes, 4) == [late]
    assert do(take_passes, 16) == [crowd[3]]


def test_a_request_goes_ahead_of_a_look_but_not_for_ever(do, store, new_tenant):
    starved, watched = new_tenant(), new_tenant()
    for tenant in (starved, watched):
        do(work.release, do(work.claim, tenant), again_in=timedelta(0), failed=False)
    store.sql("UPDATE work SET due_at = now() - interval '3 minutes' WHERE subject_id = :id", id=starved)

    asked = new_tenant()

    assert set(do(take_passes, 4)) == {starved, asked}


def test_patrols_take_nothing_from_the_share_of_their_project(do, new_tenant):
    for tenant in [new_tenant() for _ in range(6)]:
        do(work.release, do(work.claim, tenant), again_in=timedelta(hours=1), patrol_in=timedelta(0), failed=False)
    patrols = do(take_passes, 8)
    for tenant in patrols[:3]:
        do(work.claim, tenant)

    asked = new_tenant()

    assert (len(patrols), do(take_passes, 8)) == (6, [asked])
