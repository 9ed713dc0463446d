# Runs at install time, when the prefix that the units must name is known.
cmake_policy(VERSION 3.20)
set(bindir ${CMAKE_INSTALL_PREFIX}/bin)
foreach(kind user system)
    file(READ ${units}/${kind}/syclink.service.in service)
    string(REPLACE @bindir@ ${bindir} service "${service}")
    file(WRITE $ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}/lib/systemd/${kind}/syclink.service "${service}")
endforeach()
