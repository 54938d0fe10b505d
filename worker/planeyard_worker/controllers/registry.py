"""Lists the controller of each kind of work."""

from planeyard_worker.controllers.backup.controller import BackupController
from planeyard_worker.controllers.cluster.controller import ClusterController
from planeyard_worker.controllers.control_plane.controller import ControlPlaneController
from planeyard_worker.controllers.datastore.controller import DataStoreController
from planeyard_worker.controllers.generators.controller import GeneratorsController
from planeyard_worker.controllers.inspection.controller import InspectionController
from planeyard_worker.controllers.path.controller import PathController
from planeyard_worker.controllers.pool.controller import PoolController
from planeyard_worker.controllers.rehearsal.controller import RehearsalController
from planeyard_worker.controllers.rollout.controller import RolloutController
from planeyard_worker.controllers.webhook.controller import WebhookController
from planeyard_worker.controllers.workflow.controller import RelocationController, WorkflowController
from planeyard_worker.runtime.controller import Controller

CONTROLLERS: tuple[type[Controller], ...] = (
    ControlPlaneController,
    DataStoreController,
    ClusterController,
    PathController,
    PoolController,
    RolloutController,
    RehearsalController,
    BackupController,
    WorkflowController,
    RelocationController,
    WebhookController,
    InspectionController,
    GeneratorsController,
)
