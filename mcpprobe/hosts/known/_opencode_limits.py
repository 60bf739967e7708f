from mcpprobe.hosts.limits import Construct, Limits
from mcpprobe.model.provenance import reported

_LIMITS = Limits(refuses={Construct.TRUE_AS_SCHEMA: reported("anthropics/claude-code#92900")})
