from ipaddress import ip_interface


def host_port(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def split_host_port(address: str) -> tuple[str, int]:
    host, _, port = address.rpartition(":")
    return host.strip("[]"), int(port)


def family_of(text: str) -> int | None:
    """4 or 6 for an address or a range, and None for a name."""
    try:
        return ip_interface(text).version
    except ValueError:
        return None
