import pytest

from planeyard_core.workflows.schemas import Stage, WorkflowKind
from planeyard_worker.workflows.clone import CLONE
from planeyard_worker.workflows.move import MOVE
from planeyard_worker.workflows.registry import TABLES
from planeyard_worker.workflows.restore import RESTORE
from planeyard_worker.workflows.waits import pods_have_stopped


def test_each_kind_of_workflow_has_one_table():
    assert sorted(table.kind for table in TABLES) == sorted(WorkflowKind)


@pytest.mark.parametrize("table", TABLES, ids=lambda table: table.kind)
def test_every_stage_is_reached_and_every_way_ends(table):
    def reached_from(name, before=()):
        assert name not in before
        stage = table.stage(name)
        following = filter(None, (stage.then, stage.on_failure.go_to))
        return {name}.union(*(reached_from(after, (*before, name)) for after in following))

    # A rotation's second phase is asked for by itself.
    entries = [table.stages[0].name, *([Stage.PREPARING] if table.kind.rotates else [])]

    assert sorted(name for entry in entries for name in reached_from(entry)) == sorted(
        stage.name for stage in table.stages
    )


@pytest.mark.parametrize("table", [MOVE, RESTORE, CLONE], ids=lambda table: table.kind)
def test_no_pod_runs_while_data_is_copied_or_taken_back(table):
    touching = [stage for stage in table.stages if stage.name in (Stage.COPYING, Stage.TAKING_BACK)]

    for stage in touching:
        (before,) = (other for other in table.stages if other.then == stage.name)
        assert (before.until, before.stops_pods, stage.stops_pods) == (pods_have_stopped, True, True)
    assert touching
