"""The prefetchers, by name. Each is imported only when it is used."""

CATALOGUE = {
    "next-line": "corewise.prefetchers.next_line:NextLine",
    "ip-stride": "corewise.prefetchers.ip_stride:IpStride",
    "markov": "corewise.prefetchers.markov:Markov",
    "sms": "corewise.prefetchers.sms:Sms",
    "stems": "corewise.prefetchers.stems:Stems",
    "context": "corewise.prefetchers.context:Context",
    "sarsa": "corewise.prefetchers.sarsa:Sarsa",
    "sarsa-dqn": "corewise.prefetchers.sarsa_dqn:SarsaDqn",
    "spp": "corewise.prefetchers.spp:Spp",
    "bop": "corewise.prefetchers.bop:Bop",
    "bingo": "corewise.prefetchers.bingo:Bingo",
    "ipcp": "corewise.prefetchers.ipcp:Ipcp",
    "berti": "corewise.prefetchers.berti:Berti",
    "bertigo": "corewise.prefetchers.berti:BertiGo",
    "pythia": "corewise.prefetchers.pythia:Pythia",
    "triangel": "corewise.prefetchers.triangel:Triangel",
    "content-directed": "corewise.prefetchers.content_directed:ContentDirected",
    "imp": "corewise.prefetchers.imp:Imp",
    "dmp": "corewise.prefetchers.dmp:Dmp",
    "semantic": "corewise.prefetchers.semantic:Semantic",
}
