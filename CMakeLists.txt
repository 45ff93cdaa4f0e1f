cmake_minimum_required(VERSION 3.20)
project(hmm_imitation)

find_package(ament_cmake REQUIRED)
find_package(ament_cmake_python REQUIRED)
find_package(builtin_interfaces REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(std_msgs REQUIRED)

file(GLOB interfaces RELATIVE "${PROJECT_SOURCE_DIR}" CONFIGURE_DEPENDS msg/*.msg srv/*.srv)
rosidl_generate_interfaces(${PROJECT_NAME} ${interfaces} DEPENDENCIES builtin_interfaces std_msgs)
# rosidl exports NumPy's headers, which CMake refuses when the venv lies inside this folder.
set_property(TARGET ${PROJECT_NAME}__rosidl_generator_py PROPERTY INTERFACE_INCLUDE_DIRECTORIES "")

# rosidl owns the Python package, and ament_python_install_package would clash with it.
set(package "${PYTHON_INSTALL_DIR}/${PROJECT_NAME}")
install(DIRECTORY ${PROJECT_NAME}/ DESTINATION "${package}"
  PATTERN "__pycache__" EXCLUDE PATTERN "*.pyc" EXCLUDE PATTERN "*.nb?" EXCLUDE)
install(DIRECTORY msg DESTINATION "${package}/messages")
install(DIRECTORY gazebo/ DESTINATION "${package}/nodes/gazebo/files")
install(DIRECTORY config gazebo launch DESTINATION share/${PROJECT_NAME})
install(FILES ${PROJECT_NAME}/nodes/runtime/fastdds.xml DESTINATION share/${PROJECT_NAME}/config)

function(install_executable name module arguments)
  set(script "${PROJECT_BINARY_DIR}/executables/${name}")
  configure_file(tools/executable.in "${script}" @ONLY FILE_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
  foreach(destination ${ARGN})
    install(PROGRAMS "${script}" DESTINATION ${destination})
  endforeach()
endfunction()

install_executable(hmm-imitation hmm_imitation.cli.main "" bin lib/${PROJECT_NAME})
install_executable(match_simulator hmm_imitation.workflows.match.ros_match "" lib/${PROJECT_NAME})
foreach(node perception viewpoint recognition teamplay behavior drive stack
    simulator gazebo_driver recorder player base_station)
  install_executable(${node} hmm_imitation.nodes.main "\"${node}\"" lib/${PROJECT_NAME})
endforeach()

if(BUILD_TESTING)
  find_package(ament_cmake_pytest REQUIRED)
  ament_add_pytest_test(pytest test
    PYTHON_EXECUTABLE "${Python3_EXECUTABLE}" WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}" TIMEOUT 3600)
endif()

ament_export_dependencies(rosidl_default_runtime)
ament_package()
