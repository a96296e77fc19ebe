#compdef vramscope
# The program lists what can come next. Where it lists nothing, file names do.
local -a found
found=(${(f)"$(${~words[1]} --complete "${(@)words[2,CURRENT]}" 2>/dev/null)"})
compadd -a found || _files
