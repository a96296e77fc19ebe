<?xml version="1.0" encoding="UTF-8"?>
<component type="desktop-application">
  <id>org.vramscope.vramscope</id>
  <name>vramscope</name>
  <summary>See where a PyTorch job's GPU memory and time go</summary>
  <metadata_license>MIT</metadata_license>
  <project_license>MIT AND GPL-3.0-only</project_license>
  <description>
    <p>
      vramscope attaches to a running, unmodified PyTorch job and shows its GPU memory, kernels and operators live in
      one window. It also opens PyTorch's own snapshots and traces.
    </p>
    <p>
      It says why memory ran out, which line leaks, which allocator setting would help, where a step's time goes, and
      which rank the others wait for.
    </p>
  </description>
  <launchable type="desktop-id">vramscope.desktop</launchable>
  <provides>
    <binary>vramscope</binary>
    <mediatype>application/x-vramscope</mediatype>
  </provides>
  <content_rating type="oars-1.1"/>
</component>
