# TCP flows between random leaves of a tree of fast, long links, so that many packets are in flight.
remove-all-packet-headers
add-packet-header IP TCP Flags
Queue set limit_ 100000
Agent/TCP set windowInit_ 50
set nodes 100
set simulator [new Simulator]
$simulator use-scheduler Splay
expr srand(1)
for {set i 0} {$i < $nodes} {incr i} {
    set node($i) [$simulator node]
    if {$i > 0} {
        set delay [expr 20 + int(rand() * 40)]ms
        $simulator duplex-link $node($i) $node([expr ($i - 1) / 4]) 10000Mb $delay DropTail
    }
}
for {set flow 0} {$flow < 300} {incr flow} {
    set from [expr int(rand() * $nodes)]
    set to [expr ($from + 1 + int(rand() * ($nodes - 1))) % $nodes]
    set sender [$simulator create-connection TCP/Reno $node($from) TCPSink $node($to) $flow]
    $sender set window_ 300
    $simulator at [expr rand() * 0.5] "[$sender attach-app FTP] start"
}
# The window starts at this call of mkdir, when the flows are up to speed.
$simulator at 2 "file mkdir steady"
$simulator at 60 "exit 0"
$simulator run
