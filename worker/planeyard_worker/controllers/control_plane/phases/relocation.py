"""The phases by which a pass takes part in a relocation. The rest of it builds the new side as it would any other."""

import errno
import ssl

from planeyard_core.control_planes.reservations import fixed_endpoint
from planeyard_core.pki.certificates import certificates_in
from planeyard_core.workflows.schemas import Stage
from planeyard_worker.checks.egress import resolved
from planeyard_worker.controllers.control_plane.state import NotReadyError, Pass
from planeyard_worker.kube.connect import served_certificate
from planeyard_worker.render.certificates import LeafName
from planeyard_worker.runtime.result import DONE, Result
from planeyard_worker.workflows.registry import table_of


def await_own_login(current: Pass) -> Result:
    if current.is_arriving and current.workflow and current.workflow.stage == Stage.PREPARING:
        raise NotReadyError(*table_of(current.workflow).condition[1:])
    return DONE


def observe_endpoint(current: Pass) -> Result:
    """Finds out whether clients now reach the new side, by the certificate that they would be shown."""
    observed, workflow = current.observed, current.workflow
    if not (workflow and workflow.stage == Stage.MOVING_ENDPOINT):
        return DONE
    # An address that the first cluster has just assigned leads nowhere else, and may be closed to the workers.
    is_assigned = not current.plane.cluster.is_registered and fixed_endpoint(current.plane) is None
    if observed.wants_pods and not is_assigned and (host := _not_leading_here(current)):
        message = f"The pods on the cluster '{current.plane.cluster.name}' are ready. Make {host} lead to that cluster."
        raise NotReadyError("EndpointNotMoved", message, watched=False)
    observed.has_endpoint = observed.is_rolled_out
    return DONE


def _not_leading_here(current: Pass) -> str | None:
    addresses, gateway = current.addresses, current.blueprint.spec.control_plane.gateway
    host, found = addresses.public_host, resolved(addresses.public_host)
    own = ssl.PEM_cert_to_DER_cert(certificates_in(current.keys.leaves[LeafName.API_SERVER].pair.certificate)[0])
    answers = []
    for address in dict.fromkeys([*found, *([gateway.address] if gateway and gateway.address else [])]):
        current.lease.renew()
        try:
            answers.append(served_certificate(address, addresses.public_port, host, current.keys.identity.ca_bundle))
        except OSError as error:
            # A worker with only one family of addresses cannot try those of the other.
            if error.errno not in (errno.ENETUNREACH, errno.EADDRNOTAVAIL, errno.EAFNOSUPPORT):
                return host
    if set(answers) != {own}:
        return host
    tunnel = addresses.tunnel[0] if addresses.tunnel else host
    return tunnel if found and tunnel != host and not set(resolved(tunnel)) & set(found) else None
