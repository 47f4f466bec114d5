"""The schedulers, by name. Each is imported only when it is used."""

CATALOGUE = {
    "linux": "corewise.schedulers.linux:Linux",
    "linux-capped": "corewise.schedulers.linux_capped:LinuxCapped",
    "random": "corewise.schedulers.at_random:AtRandom",
    "round-robin": "corewise.schedulers.round_robin:RoundRobin",
    "coolest": "corewise.schedulers.coolest:Coolest",
    "ltb": "corewise.schedulers.ltb:Ltb",
    "dsm": "corewise.schedulers.dsm:Dsm",
    "releta": "corewise.schedulers.releta:Releta",
    "predictive": "corewise.schedulers.predictive:Predictive",
}
