package rig;

import java.util.*;
import java.util.function.*;
import org.apache.lucene.analysis.TokenStream;
import org.apache.lucene.analysis.standard.StandardTokenizer;
import org.elasticsearch.action.*;
import org.elasticsearch.action.datastreams.*;
import org.elasticsearch.cluster.ClusterState;
import org.elasticsearch.cluster.metadata.*;
import org.elasticsearch.cluster.metadata.MetadataCreateDataStreamService.CreateDataStreamClusterStateUpdateRequest;
import org.elasticsearch.cluster.node.DiscoveryNodes;
import org.elasticsearch.common.io.stream.NamedWriteableRegistry;
import org.elasticsearch.common.settings.*;
import org.elasticsearch.core.TimeValue;
import org.elasticsearch.features.NodeFeature;
import org.elasticsearch.index.analysis.*;
import org.elasticsearch.indices.analysis.AnalysisModule.AnalysisProvider;
import org.elasticsearch.plugins.*;
import org.elasticsearch.rest.*;

/** What the tests add to Elasticsearch 8, and the calls into its core that differ in 9. */
public class Module extends Plugin implements ActionPlugin, AnalysisPlugin {
    public Collection<RestHandler> getRestHandlers(Settings settings, NamedWriteableRegistry registry, RestController controller,
            ClusterSettings cluster, IndexScopedSettings index, SettingsFilter filter, IndexNameExpressionResolver resolver,
            Supplier<DiscoveryNodes> nodes, Predicate<NodeFeature> features) {
        return List.of(new Info.Rest(), new DataStreams());
    }

    public Collection<ActionHandler<? extends ActionRequest, ? extends ActionResponse>> getActions() {
        return List.of(
            new ActionHandler<>(Info.TYPE, Info.class),
            new ActionHandler<>(CreateDataStreamAction.INSTANCE, DataStreams.Create.class),
            new ActionHandler<>(DeleteDataStreamAction.INSTANCE, DataStreams.Delete.class),
            new ActionHandler<>(GetDataStreamAction.INSTANCE, DataStreams.Get.class));
    }

    /** Security's own index names these for e-mail addresses, which no test searches. */
    public Map<String, AnalysisProvider<TokenFilterFactory>> getTokenFilters() {
        AnalysisProvider<TokenFilterFactory> unchanged = (index, environment, name, settings) -> new TokenFilterFactory() {
            public String name() {
                return name;
            }

            public TokenStream create(TokenStream tokens) {
                return tokens;
            }
        };
        return Map.of("pattern_capture", unchanged, "unique", unchanged);
    }

    public Map<String, AnalysisProvider<TokenizerFactory>> getTokenizers() {
        return Map.of("uax_url_email", (index, environment, name, settings) -> TokenizerFactory.newFactory(name, StandardTokenizer::new));
    }

    static CreateDataStreamClusterStateUpdateRequest creation(String name, TimeValue patience) {
        return new CreateDataStreamClusterStateUpdateRequest(name, null, patience, patience, true);
    }

    static List<DataStream> streams(IndexNameExpressionResolver resolver, ClusterState state, IndicesRequest request) {
        return DataStreamsActionUtil.getDataStreamNames(resolver, state, request.indices(), request.indicesOptions())
            .stream().map(state.metadata().dataStreams()::get).toList();
    }

    static String template(ClusterState state, DataStream stream) {
        return MetadataIndexTemplateService.findV2Template(state.metadata(), stream.getName(), false);
    }

    static ClusterState without(ClusterState state, Set<DataStream> streams) {
        return MetadataDataStreamsService.deleteDataStreams(state, streams, Settings.EMPTY);
    }
}
