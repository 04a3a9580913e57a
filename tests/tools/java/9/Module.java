package rig;

import java.util.*;
import java.util.function.*;
import org.elasticsearch.action.IndicesRequest;
import org.elasticsearch.action.datastreams.*;
import org.elasticsearch.cluster.ClusterState;
import org.elasticsearch.cluster.metadata.*;
import org.elasticsearch.cluster.metadata.MetadataCreateDataStreamService.CreateDataStreamClusterStateUpdateRequest;
import org.elasticsearch.cluster.node.DiscoveryNodes;
import org.elasticsearch.common.settings.Settings;
import org.elasticsearch.core.TimeValue;
import org.elasticsearch.features.NodeFeature;
import org.elasticsearch.index.mapper.*;
import org.elasticsearch.plugins.*;
import org.elasticsearch.rest.RestHandler;

/** What the tests add to Elasticsearch 9, and the calls into its core that differ in 8. */
public class Module extends Plugin implements ActionPlugin, MapperPlugin {
    public Collection<RestHandler> getRestHandlers(RestHandlersServices services, Supplier<DiscoveryNodes> nodes, Predicate<NodeFeature> features) {
        return List.of(new Info.Rest(), new DataStreams());
    }

    public Collection<ActionHandler> getActions() {
        return List.of(
            new ActionHandler(Info.TYPE, Info.class),
            new ActionHandler(CreateDataStreamAction.INSTANCE, DataStreams.Create.class),
            new ActionHandler(DeleteDataStreamAction.INSTANCE, DataStreams.Delete.class),
            new ActionHandler(GetDataStreamAction.INSTANCE, DataStreams.Get.class));
    }

    /** The indices of a failure store have a field of this type, which no test searches. */
    public Map<String, Mapper.TypeParser> getMappers() {
        return Map.of("match_only_text", TextFieldMapper.PARSER);
    }

    static CreateDataStreamClusterStateUpdateRequest creation(String name, TimeValue patience) {
        return new CreateDataStreamClusterStateUpdateRequest(ProjectId.DEFAULT, name, null, patience, patience);
    }

    static List<DataStream> streams(IndexNameExpressionResolver resolver, ClusterState state, IndicesRequest request) {
        var project = state.metadata().getProject(ProjectId.DEFAULT);
        return DataStreamsActionUtil.getDataStreamNames(resolver, project, request.indices(), request.indicesOptions())
            .stream().map(project.dataStreams()::get).toList();
    }

    static String template(ClusterState state, DataStream stream) {
        return MetadataIndexTemplateService.findV2Template(state.metadata().getProject(ProjectId.DEFAULT), stream.getName(), false);
    }

    static ClusterState without(ClusterState state, Set<DataStream> streams) {
        return MetadataDataStreamsService.deleteDataStreams(state.projectState(ProjectId.DEFAULT), streams, Settings.EMPTY);
    }
}
