# Turns the output of `whystall [COMMAND] --help` into a man page.
# Variables: page (such as whystall-run), summary, version.

function roff(text) {
    gsub(/\\/, "\\e", text)
    gsub(/-/, "\\-", text)
    gsub(/'/, "\\(aq", text)
    gsub(/`/, "\\(ga", text)
    gsub(/…/, "...", text)
    sub(/^ +/, "", text)
    return "\\&" text
}

function heading(name) {
    if (part == name)
        return
    if (part == "EXAMPLES")
        print ".EE"
    part = name
    print ".SH " name
    if (name == "EXAMPLES")
        print ".EX"
}

# An indented line of a term, two blanks or more, and what the term means.
function item(line) {
    sub(/^ +/, "", line)
    match(line, /  +/)
    print ".TP\n.B " roff(substr(line, 1, RSTART - 1))
    line = substr(line, RSTART + RLENGTH)
    gsub(/\|/, " | ", line)
    print roff(line)
}

BEGIN {
    print ".TH " toupper(page) " 1 \"\" \"whystall " version "\" \"User Commands\""
    print ".nr HY 0\n.nh\n.ad l\n.SH NAME\n" page " \\- " summary
}

sub(/^Usage:/, "") { heading("SYNOPSIS") }
/ Options:$/ { heading("OPTIONS"); next }
/^Examples?:$/ { heading("EXAMPLES"); next }
/^ *$/ { next }
part == "SYNOPSIS" && /^ / { print roff($0); next }
part == "SYNOPSIS" { heading("DESCRIPTION") }
part == "DESCRIPTION" && page == "whystall" && /^ / { heading("COMMANDS") }
part == "OPTIONS" || part == "COMMANDS" { item($0); next }
part == "EXAMPLES" && !/^ / { print "" }
{ print roff($0) }

END { heading("SEE ALSO") }
