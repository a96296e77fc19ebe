<?xml version="1.0" encoding="UTF-8"?>
<mime-info xmlns="http://www.freedesktop.org/standards/shared-mime-info">
  <mime-type type="application/x-vramscope">
    <comment>vramscope recording</comment>
    <icon name="vramscope"/>
    <glob pattern="*.vrs"/>
    <magic>
      <match type="string" offset="0" value="\x89VRS\r\n\x1A\n"/>
    </magic>
  </mime-type>
</mime-info>
