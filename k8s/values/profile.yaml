# Every rank under strace-profile. The report ends the log.
profile: true
