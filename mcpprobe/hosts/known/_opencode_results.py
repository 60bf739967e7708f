from mcpprobe.hosts.result_rules import ResultRules

_RESULTS = ResultRules()
